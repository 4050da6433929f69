// The server's process, and the connection to it.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import type { Anchors, Argument, Completion, Explanation, Status } from "./protocol";
import { SECTION, changesServerCommand, serverCommand, serverSettings } from "./settings";

export const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme }));

/** The server's own states, and the three in which it cannot speak for itself. */
export interface ServerStatus extends Omit<Status, "state"> {
  state: Status["state"] | "starting" | "stopped" | "missing";
}

const streaming: lsp.StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { anchorLs: { streaming: true } };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

export class Server {
  readonly log = vscode.window.createOutputChannel("anchor-ls", { log: true });
  readonly status = new vscode.EventEmitter<ServerStatus>();
  readonly completion = new vscode.EventEmitter<Completion>();
  readonly anchors = new vscode.EventEmitter<Anchors>();
  readonly explanation = new vscode.EventEmitter<Explanation>();
  /** The server has been sent this document. */
  readonly opened = new vscode.EventEmitter<vscode.TextDocument>();
  /** The user chose one of the server's code actions. */
  readonly action = new vscode.EventEmitter<{ command: string; argument: Argument }>();

  private client: lsp.LanguageClient | undefined;
  private restarts = Promise.resolve();

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.log,
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (changesServerCommand(event)) void this.restart();
        else if (event.affectsConfiguration(SECTION)) void this.sendSettings();
      }),
    );
  }

  get running(): boolean {
    return this.client?.isRunning() ?? false;
  }

  /** Starts the server, or starts it again. The language client does so itself after a crash. */
  restart(): Promise<void> {
    this.restarts = this.restarts.then(async () => {
      await this.stop();
      await this.start().catch((error: unknown) => {
        this.status.fire({ state: "missing", message: cannotStart(error) });
      });
    });
    return this.restarts;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // It logs its own failure to stop, and kills the process.
    await client?.dispose().catch(() => undefined);
  }

  async request<P, R>(
    type: lsp.RequestType<P, R, void>,
    params: lsp.RequestParam<P>,
    token?: vscode.CancellationToken,
  ): Promise<R> {
    await this.restarts;
    if (!this.client?.needsStop()) {
      throw new Error('The server is not running. Run "anchor-ls: Restart Server".');
    }
    return this.client.sendRequest(type, params, token);
  }

  async execute(
    command: string,
    argument: Argument,
    token?: vscode.CancellationToken,
  ): Promise<void> {
    await this.request(lsp.ExecuteCommandRequest.type, { command, arguments: [argument] }, token);
  }

  private async sendSettings(): Promise<void> {
    await this.restarts;
    if (!this.client?.needsStop()) return;
    await this.client.sendNotification(lsp.DidChangeConfigurationNotification.type, {
      settings: { [SECTION]: serverSettings() },
    });
  }

  private async start(): Promise<void> {
    const { command, args } = serverCommand(this.context);
    // Not the workspace, whose files could otherwise stand in for a relative program or model.
    const options = { cwd: homedir() };
    // The language client's own report of a program that does not run says nothing useful. This is
    // the cheapest subcommand; unlike `--version`, it also fails on a CPU that is too old.
    const probe = [...args, "completions", "bash"];
    await promisify(execFile)(command, probe, { ...options, timeout: 60_000 });

    const executable = { command, args, options, transport: lsp.TransportKind.stdio };
    const client = new lsp.LanguageClient(SECTION, "anchor-ls", executable, {
      documentSelector: DOCUMENTS,
      outputChannel: this.log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationOptions: serverSettings,
      middleware: {
        // `GhostText` has a provider of its own, which streams.
        provideInlineCompletionItems: () => null,
        executeCommand: (command, [argument = {}]: Argument[]) => {
          this.action.fire({ command, argument });
        },
        didOpen: async (document, next) => {
          await next(document);
          this.opened.fire(document);
        },
        workspace: {
          configuration: ({ items }) =>
            items.map(({ section }) => (section === SECTION ? serverSettings() : null)),
        },
      },
    });
    client.registerFeature(streaming);
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Starting) this.status.fire({ state: "starting" });
      else if (newState !== lsp.State.Running) this.status.fire({ state: "stopped" });
    });
    client.onNotification("anchorLs/status", this.status.fire.bind(this.status));
    client.onNotification("anchorLs/completion", this.completion.fire.bind(this.completion));
    client.onNotification("anchorLs/anchors", this.anchors.fire.bind(this.anchors));
    client.onNotification("anchorLs/explanation", this.explanation.fire.bind(this.explanation));
    this.client = client;
    await client.start();
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function cannotStart(error: unknown): string {
  const { code, path, stderr } = error as NodeJS.ErrnoException & { stderr?: string };
  if (stderr) return `The server did not start: ${stderr.trim()}`;
  const problem = code === "ENOENT" ? `"${String(path)}" was not found` : messageOf(error).trim();
  return `The server did not start: ${problem}. Set anchorLs.serverPath to the anchor-ls program.`;
}
