/** Boxes, stubs and frames as they are placed: each in its own coordinates. */

import type { Face, Word } from "../drawing/faces";
import type { Link } from "../model/cut";
import type { Options } from "../model/state";
import type { Point } from "./plan";

export interface Size {
  width: number;
  height: number;
}
export interface Position {
  x: number;
  y: number;
}
export interface Rectangle extends Size, Position {}

interface Footprint extends Size {
  item: number;
  /** Offsets across, from the middle, by signal. */
  inlets: Map<string, number>;
  outlets: Map<string, number>;
}

/** The shapes on a box's edges stand just after it, and belong to its footprint. */
export interface BoxPiece extends Footprint {
  type: "box" | "stub";
  face: Face;
  body: Rectangle;
  labels: { word: Word; middle: Position; stem: [Position, Position] }[];
}

export interface Wire {
  points: Position[];
  links: Link[];
  /** Whether each end is at a box, and not at a port through which the value goes on. */
  startsAtBox: boolean;
  endsAtBox: boolean;
}

export interface FramePiece extends Footprint {
  type: "frame";
  heading: Word[];
  stepper?: Word;
  children: { piece: Piece; at: Position }[];
  wires: Wire[];
}

export type Piece = BoxPiece | FramePiece;

export const HEADING_HEIGHT = 24;

/** Turns `across` and `along` into x and y. */
export class Axes {
  constructor(private readonly options: Options) {}

  get isSideways(): boolean {
    return this.options.isSideways;
  }

  get isReversed(): boolean {
    return this.options.followsGradients;
  }

  extent({ width, height }: Size): Point {
    return this.isSideways ? [height, width] : [width, height];
  }

  size([across, along]: Point): Size {
    return this.isSideways ? { width: along, height: across } : { width: across, height: along };
  }

  /** In an area that is `length` long. */
  position([across, along]: Point, length: number): Position {
    const { width, height } = this.size([across, this.isReversed ? length - along : along]);
    return { x: width, y: height };
  }

  /** The top left corner of something with this middle and start. */
  corner([middle, start]: Point, size: Size, length: number): Position {
    const [across, along] = this.extent(size);
    return this.position([middle - across / 2, this.isReversed ? start + along : start], length);
  }
}
