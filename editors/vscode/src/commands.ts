// Runs the server's commands, for keys, the palette and code actions alike.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { pickWord } from "./explain";
import { type Argument, target, toRange } from "./protocol";
import { type Server, messageOf } from "./server";
import type { Suggestions } from "./suggestions";

/** Each editor command, as the server's command and its extra fields. */
const AT_CURSOR: Record<string, [string, Argument?]> = {
  toggle: ["toggle"],
  unmarkAll: ["unmark", { all: true }],
  stronger: ["strength", { change: "stronger" }],
  weaker: ["strength", { change: "weaker" }],
  ignore: ["strength", { change: "ignore" }],
  reverse: ["strength", { change: "reverse" }],
  pin: ["pin"],
  generate: ["generate"],
  nextAlternative: ["nextAlternative"],
  check: ["check"],
  explain: ["explain"],
};

const CHANGES_ANCHORS = /^anchorLs\.(mark|unmark|toggle|strength)$/;
const WRITES_CODE = /^anchorLs\.(generate|nextAlternative|check)$/;

/** Registers `anchor-ls.NAME`. The names `anchorLs.NAME` belong to the server's own commands. */
export function registerCommand(name: string, action: () => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`anchor-ls.${name}`, () => reportingErrors(action));
}

async function reportingErrors(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    if (error instanceof lsp.ResponseError && error.code === lsp.LSPErrorCodes.RequestCancelled) {
      return;
    }
    // Without a button, VS Code cuts the message to one line.
    void vscode.window.showWarningMessage(withoutLinks(messageOf(error)), "Close");
  }
}

/** Notifications turn `[a](b)` into a link, even one that runs a command, and ours quote code. */
export function withoutLinks(message: string): string {
  return message.replaceAll("](", "]\u200b(");
}

export function registerServerCommands(
  server: Server,
  suggestions: Suggestions,
): vscode.Disposable {
  let lastAnchored: Argument | undefined;

  async function run(command: string, argument: Argument): Promise<void> {
    if (command === "anchorLs.check" && !vscode.workspace.isTrusted) {
      throw new Error("Checking runs this file's code. Trust the workspace first.");
    }
    if (WRITES_CODE.test(command)) await suggestions.dismiss();
    await server.execute(command, argument);
    if (CHANGES_ANCHORS.test(command) && argument.range) {
      lastAnchored = argument;
      suggestions.refresh(toRange(argument.range));
    }
  }

  async function runAtCursor(command: string, extra: Argument = {}): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    const argument = { ...target(editor.document, editor.selection), ...extra };
    // Anchoring takes the cursor back to the suggestion, so the word meant is that anchor.
    if (
      extra.change &&
      suggestions.showing &&
      lastAnchored?.range &&
      lastAnchored.uri === argument.uri
    ) {
      argument.range = lastAnchored.range;
    }
    await run(`anchorLs.${command}`, argument);
  }

  return vscode.Disposable.from(
    ...Object.entries(AT_CURSOR).map(([name, [command, extra]]) =>
      registerCommand(name, () => runAtCursor(command, extra)),
    ),
    server.action.event(({ command, argument }) => reportingErrors(() => run(command, argument))),
    server.explanation.event((explanation) =>
      reportingErrors(async () => {
        const range = await pickWord(explanation);
        if (range) await run("anchorLs.mark", { uri: explanation.uri, range });
      }),
    ),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const line = lastAnchored?.range?.end.line;
      if (line === undefined || lastAnchored?.uri !== document.uri.toString()) return;
      if (contentChanges.some(({ range }) => range.start.line <= line)) lastAnchored = undefined;
    }),
  );
}
