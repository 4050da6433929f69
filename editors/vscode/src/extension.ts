import type * as vscode from "vscode";
import { AnchorMarks } from "./anchors";
import { registerCommand, registerServerCommands } from "./commands";
import { chooseModel } from "./models";
import { Server } from "./server";
import { openSettings } from "./settings";
import { createStatusItem, showMenu } from "./status";
import { Suggestions } from "./suggestions";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server(context);
  const suggestions = new Suggestions(context, server);
  new AnchorMarks(context, server);
  context.subscriptions.push(
    createStatusItem(server),
    registerServerCommands(server, suggestions),
    registerCommand("dismiss", () => suggestions.dismiss()),
    registerCommand("chooseModel", () => chooseModel(server)),
    registerCommand("menu", showMenu),
    registerCommand("openSettings", openSettings),
    registerCommand("restart", () => server.restart()),
    registerCommand("showLog", () => {
      server.log.show();
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
