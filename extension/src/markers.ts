/** The cheap tests that decide whether to ask the server. The build takes them from its source. */

import type { TextDocument, TextDocumentChangeEvent } from "vscode";
import { Range } from "vscode";

declare const DUMP_MARKER: string;
declare const MODEL_MARKER: string;

const dumpMarker = new RegExp(DUMP_MARKER);
const modelMarker = new RegExp(MODEL_MARKER);

export const DUMP_LANGUAGES = ["torchscript-ir", "lazy-ir", "dot", "graphviz"];
/** Languages whose documents may hold a dump. Source code is never taken for one. */
export const TEXT_LANGUAGES = ["plaintext", "log", "markdown"];

const LINES_AROUND_AN_EDIT = 3;

export function mayHoldDump(document: TextDocument): boolean {
  return DUMP_LANGUAGES.includes(document.languageId) || dumpMarker.test(document.getText());
}

/** Looks only around the edits, so that typing in a long text costs nothing. */
export function mayHaveGainedDump({ document, contentChanges }: TextDocumentChangeEvent): boolean {
  return contentChanges.some(({ range, rangeOffset, text }) => {
    const first = Math.max(range.start.line - LINES_AROUND_AN_EDIT, 0);
    const last = document.positionAt(rangeOffset + text.length).line + LINES_AROUND_AN_EDIT;
    return dumpMarker.test(document.getText(new Range(first, 0, last, 0)));
  });
}

export function mayHoldModel(document: TextDocument): boolean {
  return document.languageId === "python" && modelMarker.test(document.getText());
}
