// A private code-server with the packaged extension installed, and a browser showing it.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, type Page, chromium } from "playwright-core";

export const TIMEOUT_MS = 180_000;

export class CodeServer {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "anchor-ls-vscode-")));
  private process: ChildProcess | undefined;
  private browser: Browser | undefined;

  /** Writes a file under the root and returns its path. */
  write(name: string, text: string, mode = 0o644): string {
    const path = join(this.root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode });
    return path;
  }

  /** Opens the folder `workspace`, untrusted. */
  async open(environment: NodeJS.ProcessEnv): Promise<Page> {
    const env = { ...environment, EXTENSIONS_GALLERY: "{}" };
    const folders = [
      ...["--config", this.write("code-server.yaml", "auth: none\n")],
      ...["--user-data-dir", join(this.root, "data")],
      ...["--extensions-dir", join(this.root, "extensions")],
    ];
    execFileSync("code-server", [...folders, "--install-extension", "out/anchor-ls.vsix"], { env });

    const options = ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
    // Its own process group, so that `close` ends the extension host and the server too.
    const server = spawn("code-server", [...folders, ...options], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.process = server;
    const address = await new Promise<string>((resolve, reject) => {
      server.on("exit", () => {
        reject(new Error("code-server exited"));
      });
      createInterface(server.stdout).on("line", (line) => {
        const address = /listening on (http:\S+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
    });

    this.browser = await chromium.launch({
      executablePath: execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
      args: ["--disable-gpu", "--disable-quic"],
      timeout: TIMEOUT_MS,
    });
    const page = await this.browser.newPage({ viewport: { width: 1100, height: 620 } });
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.goto(`${address}?folder=${encodeURIComponent(join(this.root, "workspace"))}`);
    return page;
  }

  async close(): Promise<void> {
    await this.browser?.close();
    if (this.process?.pid && this.process.exitCode === null) {
      const exited = once(this.process, "exit");
      process.kill(-this.process.pid, "SIGKILL");
      await exited;
    }
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
