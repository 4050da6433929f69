// The server's extensions to LSP, as docs/protocol.md describes them.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

interface Versioned {
  uri: string;
  version: number;
}

export interface Completion extends Versioned {
  position: lsp.Position;
  text: string;
}

export interface Anchors extends Versioned {
  anchors: { range: lsp.Range; strength: number; pinned: boolean }[];
}

export interface Status {
  state: "noModel" | "downloading" | "loading" | "ready" | "generating" | "error";
  model?: string;
  message?: string;
  percentage?: number;
  tokensPerSecond?: number;
}

export interface Explanation extends Versioned {
  words: { range: lsp.Range; text: string; influence: number; ignored: boolean }[];
}

export interface Model {
  name: string;
  description: string;
  sizeBytes: number;
  installed: boolean;
  recommended: boolean;
  active: boolean;
}

/** The one argument of a command. */
export interface Argument {
  uri?: string;
  range?: lsp.Range;
  strength?: number;
  all?: boolean;
  change?: "stronger" | "weaker" | "ignore" | "reverse";
  model?: string;
}

export const alternativesRequest = new lsp.RequestType<
  lsp.TextDocumentPositionParams,
  lsp.InlineCompletionList,
  void
>("anchorLs/alternatives");

export const modelsRequest = new lsp.RequestType<object, Model[], void>("anchorLs/models");

// Both sides count UTF-16 units, so positions differ only in type.

export function toPosition({ line, character }: lsp.Position): vscode.Position {
  return new vscode.Position(line, character);
}

export function toRange({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(toPosition(start), toPosition(end));
}

export function fromPosition({ line, character }: vscode.Position): lsp.Position {
  return { line, character };
}

export function target(document: vscode.TextDocument, { start, end }: vscode.Range): Argument {
  return {
    uri: document.uri.toString(),
    range: { start: fromPosition(start), end: fromPosition(end) },
  };
}

export function openDocument(uri: string): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri);
}
