// The life of a suggestion: asked for, streamed, typed through, cycled, refreshed, dropped.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { GhostText, type Spot, hasCursor, sameSpot } from "./ghostText";
import { type Completion, alternativesRequest, fromPosition, toPosition } from "./protocol";
import { type Server, messageOf } from "./server";

interface Suggestion extends Spot {
  /** What to insert: the first suggestion, then any alternatives. */
  texts: string[];
  /** `interrupted`: the user typed part of a stream, which ended its request. */
  stage: "streaming" | "interrupted" | "finished" | "withAlternatives";
  request: vscode.CancellationTokenSource;
  /** Set while VS Code is waiting for the first text. */
  wake?: (() => void) | undefined;
}

export class Suggestions {
  private readonly ghostText: GhostText;
  private current: Suggestion | undefined;
  /** Where the last suggestion was, unless the user dismissed it. Anchoring a word brings it back. */
  private left: Spot | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    this.ghostText = new GhostText(context.extension.id, {
      provideInlineCompletionItems: this.provide.bind(this),
    });
    const moved = this.moved.bind(this);
    context.subscriptions.push(
      this.ghostText,
      server.completion.event(this.streamed.bind(this)),
      vscode.workspace.onDidChangeTextDocument(this.edited.bind(this)),
      vscode.window.onDidChangeTextEditorSelection(moved),
      vscode.window.onDidChangeActiveTextEditor(moved),
    );
  }

  get showing(): boolean {
    return (this.current?.texts.length ?? 0) > 0;
  }

  async dismiss(): Promise<void> {
    this.left = undefined;
    if (!this.current) return;
    this.setCurrent(undefined);
    await this.ghostText.hide();
  }

  /** Asks again after the anchor at `range` changed, returning to a suggestion just left. */
  refresh(range: vscode.Range): void {
    const spot = this.current ?? this.left;
    const editor = vscode.window.activeTextEditor;
    if (!spot || editor?.document !== spot.document || spot.version !== spot.document.version) {
      return;
    }
    const { position } = spot;
    if (!hasCursor(spot)) {
      const onScreen = editor.visibleRanges.some((visible) => visible.contains(position));
      if (!onScreen || range.start.isAfter(position)) return;
      editor.selection = new vscode.Selection(position, position);
    }
    this.start(spot, true, []);
  }

  private async provide(
    document: vscode.TextDocument,
    position: vscode.Position,
    { triggerKind }: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    const spot = { document, version: document.version, position };
    const invoked = triggerKind === vscode.InlineCompletionTriggerKind.Invoke;
    let suggestion = this.current;
    if (!suggestion || !sameSpot(suggestion, spot)) {
      if (!this.server.running || (!invoked && this.ghostText.isRedrawing(spot))) return [];
      suggestion = this.start(spot, invoked, []);
      await this.firstText(suggestion, token);
    } else if (suggestion.stage === "interrupted") {
      suggestion = this.start(spot, invoked, suggestion.texts);
    } else if (suggestion.stage === "finished" && invoked) {
      // This is how VS Code asks for more to cycle through.
      await this.addAlternatives(suggestion, token);
    }
    if (suggestion !== this.current) return [];
    const range = new vscode.Range(position, position);
    return suggestion.texts.map((text) => new vscode.InlineCompletionItem(text, range));
  }

  private start(spot: Spot, invoked: boolean, texts: string[]): Suggestion {
    const { document, version, position } = spot;
    const request = new vscode.CancellationTokenSource();
    const stage = "streaming";
    const suggestion: Suggestion = { document, version, position, texts, stage, request };
    this.left = undefined;
    this.setCurrent(suggestion);
    void this.finish(suggestion, invoked);
    return suggestion;
  }

  private async firstText(suggestion: Suggestion, token: vscode.CancellationToken): Promise<void> {
    const cancelled = token.onCancellationRequested(() => {
      if (suggestion === this.current) this.setCurrent(undefined);
    });
    await new Promise<void>((resolve) => (suggestion.wake = resolve));
    cancelled.dispose();
  }

  private async finish(suggestion: Suggestion, invoked: boolean): Promise<void> {
    const { Invoked, Automatic } = lsp.InlineCompletionTriggerKind;
    const params = {
      ...paramsAt(suggestion),
      context: { triggerKind: invoked ? Invoked : Automatic },
    };
    const { token } = suggestion.request;
    const texts = await this.textsOf(
      this.server.request(lsp.InlineCompletionRequest.type, params, token),
      token,
    );
    if (token.isCancellationRequested) return;
    const [text] = texts;
    if (text === undefined) {
      const waiting = suggestion.wake !== undefined;
      // The server ends a stream this way when an anchor changes, before the command returns.
      this.left = suggestion;
      this.setCurrent(undefined);
      if (!waiting) void this.ghostText.redraw(suggestion);
      return;
    }
    suggestion.stage = "finished";
    if (text !== suggestion.texts[0]) this.show(suggestion, text);
    // Otherwise VS Code may take this one text for all the alternatives there are.
    if (invoked) this.ghostText.invalidate();
  }

  private async addAlternatives(
    suggestion: Suggestion,
    token: vscode.CancellationToken,
  ): Promise<void> {
    const texts = await this.textsOf(
      this.server.request(alternativesRequest, paramsAt(suggestion), token),
      token,
    );
    if (token.isCancellationRequested || texts.length === 0) return;
    suggestion.texts = [...new Set([...suggestion.texts, ...texts])];
    suggestion.stage = "withAlternatives";
    if (suggestion.texts.length === 1) {
      vscode.window.setStatusBarMessage("anchor-ls found no other way to write this", 5000);
    }
  }

  /** A failure is only logged: what the user can fix reaches the status item. */
  private async textsOf(
    response: Promise<lsp.InlineCompletionList | lsp.InlineCompletionItem[] | null>,
    token: vscode.CancellationToken,
  ): Promise<string[]> {
    try {
      const list = (await response) ?? [];
      return (Array.isArray(list) ? list : list.items)
        .map(({ insertText }) => (typeof insertText === "string" ? insertText : insertText.value))
        .filter((text) => text !== "");
    } catch (error) {
      if (!token.isCancellationRequested) this.server.log.warn(messageOf(error));
      return [];
    }
  }

  private streamed({ uri, version, position, text }: Completion): void {
    const suggestion = this.current;
    if (suggestion?.stage !== "streaming" || uri !== suggestion.document.uri.toString()) return;
    if (version !== suggestion.version || !toPosition(position).isEqual(suggestion.position))
      return;
    // A stream that resumes after typing starts behind what is showing.
    if (!(suggestion.texts[0] ?? "").startsWith(text)) this.show(suggestion, text);
  }

  private show(suggestion: Suggestion, text: string): void {
    const wasShowing = this.showing;
    suggestion.texts = [text];
    if (!wasShowing) this.publishShowing();
    if (suggestion.wake) suggestion.wake();
    else void this.ghostText.redraw(suggestion);
    suggestion.wake = undefined;
  }

  /** Typing or accepting part of a suggestion keeps the rest, so a chosen alternative stays. */
  private edited({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const suggestion = this.current;
    const [change, ...others] = contentChanges;
    if (suggestion?.document !== document || !change) return;
    const typed =
      others.length === 0 &&
      change.range.isEmpty &&
      change.range.start.isEqual(suggestion.position);
    const texts = suggestion.texts
      .filter((text) => typed && text.startsWith(change.text) && text !== change.text)
      .map((text) => text.slice(change.text.length));
    if (texts.length === 0) {
      this.setCurrent(undefined);
      return;
    }
    this.setCurrent({
      ...suggestion,
      version: document.version,
      position: document.positionAt(change.rangeOffset + change.text.length),
      texts,
      stage: suggestion.stage === "streaming" ? "interrupted" : suggestion.stage,
    });
  }

  private moved(): void {
    if (!this.current || hasCursor(this.current)) return;
    this.left = this.current;
    this.setCurrent(undefined);
  }

  private setCurrent(suggestion: Suggestion | undefined): void {
    const wasShowing = this.showing;
    this.current?.request.cancel();
    this.current?.wake?.();
    this.current = suggestion;
    if (this.showing !== wasShowing) this.publishShowing();
  }

  /** The keys for Escape and for anchoring depend on this. */
  private publishShowing(): void {
    void vscode.commands.executeCommand("setContext", "anchorLs.suggesting", this.showing);
  }
}

function paramsAt({ document, position }: Spot): lsp.TextDocumentPositionParams {
  return { textDocument: { uri: document.uri.toString() }, position: fromPosition(position) };
}
