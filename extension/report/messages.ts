/** What the server reports, and what the page and the extension say to each other. */

/** First line, first column, last line and last column, from 0. */
export type PlainRange = [number, number, number, number];

export type Phase = "forward" | "backward" | "optimizer";

export interface Op {
  name: string;
  isKernel: boolean;
  /** One for each column. */
  values: (number | null)[];
  cells: string[];
  phases: Partial<Record<Phase, number>>;
  histogram: number[] | null;
  /** The costliest first. */
  rows: PlainRange[];
}

export interface Split {
  of: string;
  parts: { phase: Phase; title: string; share: number; text: string }[];
}

export interface Profile {
  title: string;
  notes: string[];
  splits: Split[];
  columns: string[];
  /** The two ends of every histogram. */
  scale: [string, string] | null;
  ops: Op[];
  /** Which of the file's profiles it is, and how many there are. */
  index: number;
  count: number;
}

export interface Cause {
  left: string | null;
  right: string | null;
  what: string;
  kind: string;
  follows: number;
  /** Causes of one group are the same edit in several places. */
  group: number;
  module: string | null;
  source: { file: string; line: number } | null;
  ranges: [PlainRange | null, PlainRange | null];
}

export interface Pair {
  left: string;
  right: string;
  verdict: string;
  same_as: string | null;
  recompiled: boolean;
  notes: string[];
  causes: Cause[];
  /** Of all causes, listed or not. */
  count: number;
}

export interface Comparison {
  pairs: Pair[];
  unpaired: string[];
}

export type Report =
  | { kind: "profile"; name: string; profile: Profile }
  | { kind: "comparison"; name: string; comparison: Comparison; opened: number };

/** A click. It carries only places in the report, so a page can name nothing else. */
export interface Action {
  action: string;
  at: number[];
}

export type Send = (action: string, ...at: number[]) => void;
