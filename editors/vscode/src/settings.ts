import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as vscode from "vscode";
import schema from "../settings.schema.json";

export const SECTION = "anchorLs";

function configuration(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration(SECTION);
}

/**
 * The server's settings, null where the user has set none: VS Code's defaults would override the
 * server's config file. In an untrusted workspace VS Code hides the workspace's values, because
 * the manifest restricts them all.
 */
export function serverSettings(): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  for (const name of Object.keys(schema)) {
    const key = name.slice(SECTION.length + 1);
    const values = configuration().inspect(key);
    settings[key] = values?.workspaceValue ?? values?.globalValue ?? null;
  }
  return settings;
}

/** The configured program, else the bundled one, else the one on PATH. */
export function serverCommand(context: vscode.ExtensionContext): {
  command: string;
  args: string[];
} {
  const args = configuration().get<string[]>("serverArguments", []);
  const path = configuration().get<string>("serverPath", "");
  if (path) return { command: path.replace(/^~(?=[/\\])/, () => homedir()), args };
  const name = process.platform === "win32" ? "anchor-ls.exe" : "anchor-ls";
  const bundled = context.asAbsolutePath(`server/${name}`);
  return { command: existsSync(bundled) ? bundled : name, args };
}

export function changesServerCommand(event: vscode.ConfigurationChangeEvent): boolean {
  return ["serverPath", "serverArguments"].some((key) =>
    event.affectsConfiguration(`${SECTION}.${key}`),
  );
}

export function redrawsGhostText(): boolean {
  return configuration().get("ghostText") === "redraw";
}

/** Writes where the value in force comes from, so that the choice takes effect. */
export async function setModel(name: string): Promise<void> {
  const global = configuration().inspect("model")?.workspaceValue === undefined;
  await configuration().update("model", name, global);
}

export async function openSettings(key = ""): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openSettings", `${SECTION}.${key}`);
}
