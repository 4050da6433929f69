// Draws the server's anchors, and gives the marks back to a server that has restarted.

import * as vscode from "vscode";
import { type Anchors, openDocument, target, toRange } from "./protocol";
import { type Server, messageOf } from "./server";

interface Anchor {
  offset: number;
  text: string;
  strength: number;
  pinned: boolean;
}

const color = (name: string): vscode.ThemeColor => new vscode.ThemeColor(`anchorLs.${name}`);

const STYLES = {
  amplified: {
    color: color("foreground"),
    backgroundColor: color("background"),
    fontWeight: "bold",
  },
  weakened: { textDecoration: "underline dotted" },
  ignored: { textDecoration: "line-through", opacity: "0.6" },
  reversed: { color: color("reversedForeground"), textDecoration: "underline wavy" },
} satisfies Record<string, vscode.DecorationRenderOptions>;

function styleOf(strength: number): keyof typeof STYLES {
  if (strength >= 1) return "amplified";
  if (strength > 0) return "weakened";
  return strength === 0 ? "ignored" : "reversed";
}

function rangeOf(document: vscode.TextDocument, { offset, text }: Anchor): vscode.Range {
  return new vscode.Range(document.positionAt(offset), document.positionAt(offset + text.length));
}

export class AnchorMarks {
  private readonly byUri = new Map<string, Anchor[]>();
  /** Documents whose marks the running server has not been given. */
  private lost = new Set<string>();
  private readonly decorations = Object.entries(STYLES).map(([style, options]) => ({
    style,
    type: vscode.window.createTextEditorDecorationType({
      ...options,
      borderRadius: "3px",
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
      after: { color: color("strengthForeground"), margin: "0 0 0 0.15em" },
    }),
  }));

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    context.subscriptions.push(
      ...this.decorations.map(({ type }) => type),
      server.anchors.event(this.received.bind(this)),
      server.opened.event(this.restore.bind(this)),
      server.status.event(({ state }) => {
        if (state === "starting") this.lost = new Set(this.byUri.keys());
      }),
      vscode.workspace.onDidChangeTextDocument(this.follow.bind(this)),
      vscode.window.onDidChangeVisibleTextEditors(this.draw.bind(this)),
    );
  }

  /** An outdated version is harmless: if the newer edits moved anything, the server says so. */
  private received({ uri, anchors }: Anchors): void {
    const document = openDocument(uri);
    if (!document) return;
    this.byUri.set(
      uri,
      anchors.map(({ range, strength, pinned }) => ({
        offset: document.offsetAt(toRange(range).start),
        text: document.getText(toRange(range)),
        strength,
        pinned,
      })),
    );
    this.draw();
  }

  /** Keeps anchors on their words while no server is there to. */
  private follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    for (const anchor of this.byUri.get(document.uri.toString()) ?? []) {
      for (const { rangeOffset, rangeLength, text } of contentChanges) {
        if (rangeOffset + rangeLength <= anchor.offset) anchor.offset += text.length - rangeLength;
      }
    }
  }

  private restore(document: vscode.TextDocument): void {
    const uri = document.uri.toString();
    const anchors = this.byUri.get(uri) ?? [];
    // The server now sends what it has, and sends nothing if that is nothing.
    this.byUri.delete(uri);
    this.draw();
    if (!this.lost.delete(uri)) return;
    for (const anchor of anchors) {
      const range = rangeOf(document, anchor);
      if (anchor.pinned || document.getText(range) !== anchor.text) continue;
      this.server
        .execute("anchorLs.mark", { ...target(document, range), strength: anchor.strength })
        .catch((error: unknown) => {
          this.server.log.warn(`A mark was not restored: ${messageOf(error)}`);
        });
    }
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const anchors = this.byUri.get(editor.document.uri.toString()) ?? [];
      for (const { style, type } of this.decorations) {
        const options = anchors
          .filter(({ strength }) => styleOf(strength) === style)
          .map((anchor) => ({
            range: rangeOf(editor.document, anchor),
            hoverMessage: `Anchor: ${style}, strength ${anchor.strength}`,
            renderOptions: { after: { contentText: `×${anchor.strength}` } },
          }));
        editor.setDecorations(type, options);
      }
    }
  }
}
