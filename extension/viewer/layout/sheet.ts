/** One state of the viewer, laid out. */

import { Colours } from "../drawing/colours";
import { Faces, type Ruler } from "../drawing/faces";
import { Cut } from "../model/cut";
import type { State } from "../model/state";
import type { Tree } from "../model/tree";
import { Arranger } from "./arranging";
import type { FramePiece, Rectangle } from "./pieces";
import type { Solver } from "./solver";

export interface Sheet {
  cut: Cut;
  colours: Colours;
  boxes: number[];
  root: FramePiece;
  /** Of each box and frame. */
  areas: Map<number, Rectangle>;
}

export async function layOut(
  tree: Tree,
  live: State,
  ruler: Ruler,
  solver: Solver,
): Promise<Sheet> {
  // The user can change the state while the worker is busy.
  const state = structuredClone(live);
  const cut = new Cut(tree, state);
  const boxes = [...cut.frameOf.keys()].filter((item) => !cut.contents.has(item));
  const colours = new Colours(tree, state, boxes);
  const faces = new Faces(tree, state, cut, colours, ruler);
  const root = await new Arranger(tree, cut, faces, solver, state.options).frame(cut.root);
  const areas = new Map<number, Rectangle>();
  const note = ({ children }: FramePiece, left: number, top: number): void => {
    for (const { piece, at } of children) {
      const [x, y] = [left + at.x, top + at.y];
      if (piece.type === "frame") {
        areas.set(piece.item, { x, y, width: piece.width, height: piece.height });
        note(piece, x, y);
      } else if (piece.type === "box") {
        areas.set(piece.item, { ...piece.body, x: x + piece.body.x, y: y + piece.body.y });
      }
    }
  };
  note(root, 0, 0);
  return { cut, colours, boxes, root, areas };
}
