// Makes VS Code show ghost text that changes, for which it has no stable API.

import * as vscode from "vscode";
import { DOCUMENTS } from "./server";
import { redrawsGhostText } from "./settings";

/** A cursor position in one version of a document. */
export interface Spot {
  document: vscode.TextDocument;
  version: number;
  position: vscode.Position;
}

export function sameVersion(a: Spot, b: Spot): boolean {
  return a.document === b.document && a.version === b.version;
}

export function sameSpot(a: Spot, b: Spot): boolean {
  return sameVersion(a, b) && a.position.isEqual(b.position);
}

export function hasCursor(spot: Spot): boolean {
  const editor = vscode.window.activeTextEditor;
  if (!editor?.selection.isEmpty) return false;
  const { document, selection } = editor;
  return sameSpot(spot, { document, version: document.version, position: selection.active });
}

export class GhostText {
  private registration: vscode.Disposable | undefined;
  private wanted: Spot | undefined;
  private drawing: Spot | undefined;

  constructor(
    private readonly extensionId: string,
    private readonly provider: vscode.InlineCompletionItemProvider,
  ) {
    this.register();
  }

  /** Makes the next explicit request reach the provider, as it does anyway after a redraw. */
  invalidate(): void {
    // A redraw would get no answer from a provider that was replaced while it waited.
    if (!this.drawing) this.register();
  }

  /** Has VS Code ask the provider again. Redraws never overlap, and only the latest one waits. */
  async redraw(spot: Spot): Promise<void> {
    this.wanted = spot;
    if (this.drawing) return;
    try {
      while (this.wanted) {
        this.drawing = this.wanted;
        this.wanted = undefined;
        if (hasCursor(this.drawing)) await this.trigger();
      }
    } finally {
      this.drawing = undefined;
    }
  }

  /** Whether a request here comes from a redraw, which Escape or a click may have overtaken. */
  isRedrawing(spot: Spot): boolean {
    return this.drawing !== undefined && sameVersion(this.drawing, spot);
  }

  async hide(): Promise<void> {
    this.wanted = undefined;
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }

  dispose(): void {
    this.registration?.dispose();
  }

  /** VS Code reuses its last answer for a spot unless a provider has appeared since. */
  private register(): void {
    this.registration?.dispose();
    this.registration = vscode.languages.registerInlineCompletionItemProvider(
      DOCUMENTS,
      this.provider,
    );
  }

  private async trigger(): Promise<void> {
    if (redrawsGhostText()) {
      await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
    }
    this.register();
    // An explicit trigger would keep the old text selected. Naming the provider forces a request
    // all the same, and leaves other extensions' providers out of it.
    await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger", {
      explicit: false,
      providerId: `${this.extensionId}:*`,
    });
  }
}
