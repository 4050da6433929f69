import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import type { Explanation } from "./protocol";

const BAR_LENGTH = 10;

/** Lists the intent's words with their influence, ignored ones first, and returns the one picked. */
export async function pickWord({
  uri,
  version,
  words,
}: Explanation): Promise<lsp.Range | undefined> {
  const document = vscode.window.activeTextEditor?.document;
  // The user has moved on, and a list would take the keyboard from them.
  if (document?.uri.toString() !== uri || document.version !== version) return undefined;

  const section = (
    label: string,
    ignored: boolean,
  ): (vscode.QuickPickItem & { range?: lsp.Range })[] => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...words
      .filter((word) => word.ignored === ignored)
      .map(({ text, influence, range }) => ({
        label: `${bar(influence)}  ${text}`,
        description: `${Math.round(influence * 100)}%`,
        range,
      })),
  ];
  const picked = await vscode.window.showQuickPick(
    [...section("seems ignored", true), ...section("other words", false)],
    { title: "How much each word influenced the code", placeHolder: "Pick a word to anchor it" },
  );
  return document.version === version ? picked?.range : undefined;
}

function bar(influence: number): string {
  return "●".repeat(Math.round(influence * BAR_LENGTH)).padEnd(BAR_LENGTH, "○");
}
