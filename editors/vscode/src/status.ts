// The status bar item, its menu, and the messages for problems that the user can fix.

import * as vscode from "vscode";
import { withoutLinks } from "./commands";
import type { Server, ServerStatus } from "./server";

const BUSY = "$(loading~spin)";
const CHOOSE_MODEL = { title: "Choose a Model", command: "anchor-ls.chooseModel" };
const OPEN_SETTINGS = { title: "Open Settings", command: "anchor-ls.openSettings" };

interface Look {
  icon: string;
  label?: string;
  background?: "warning" | "error";
  fix?: { title: string; command: string };
}

const LOOKS: Record<ServerStatus["state"], Look> = {
  starting: { icon: BUSY, label: "starting" },
  downloading: { icon: BUSY, label: "downloading" },
  loading: { icon: BUSY, label: "loading" },
  generating: { icon: BUSY, label: "generating" },
  ready: { icon: "$(pinned)" },
  noModel: { icon: "$(warning)", label: "no model", background: "warning", fix: CHOOSE_MODEL },
  error: { icon: "$(error)", label: "error", background: "error", fix: CHOOSE_MODEL },
  missing: { icon: "$(error)", label: "no server", background: "error", fix: OPEN_SETTINGS },
  stopped: { icon: "$(circle-slash)", label: "stopped", background: "warning" },
};

const MENU = [
  { label: "$(sparkle) Generate Code from the Comment", command: "anchor-ls.generate" },
  { label: "$(beaker) Generate and Check", command: "anchor-ls.check" },
  { label: "$(graph) Explain Which Words Mattered", command: "anchor-ls.explain" },
  { label: "$(database) Choose a Model", command: CHOOSE_MODEL.command },
  { label: "$(gear) Open Settings", command: OPEN_SETTINGS.command },
  { label: "$(output) Show Log", command: "anchor-ls.showLog" },
  { label: "$(debug-restart) Restart Server", command: "anchor-ls.restart" },
];

export function createStatusItem(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "anchor-ls";
  item.command = "anchor-ls.menu";
  let speed: number | undefined;
  let lastProblem: string | undefined;

  const listener = server.status.event((status) => {
    const { icon, label, background, fix } = LOOKS[status.state];
    speed = status.tokensPerSecond ?? speed;
    item.text = [
      `${icon} anchor-ls`,
      label,
      status.percentage !== undefined && `${status.percentage}%`,
      status.state === "ready" && speed && `${Math.round(speed)} tok/s`,
    ]
      .filter(Boolean)
      .join(" ");
    item.tooltip = status.message ?? status.model;
    item.backgroundColor =
      background && new vscode.ThemeColor(`statusBarItem.${background}Background`);
    item.show();

    if (status.state === "ready") lastProblem = undefined;
    if (fix && status.message && status.message !== lastProblem) {
      lastProblem = status.message;
      void offer(vscode.window.showWarningMessage(withoutLinks(status.message), fix));
    }
  });
  return vscode.Disposable.from(item, listener);
}

export async function showMenu(): Promise<void> {
  await offer(vscode.window.showQuickPick(MENU, { title: "anchor-ls" }));
}

async function offer(choice: Thenable<{ command: string } | undefined>): Promise<void> {
  const chosen = await choice;
  if (chosen) await vscode.commands.executeCommand(chosen.command);
}
