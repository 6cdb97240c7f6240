/** One level for the worker: sizes and numbers, and never a label.
 *
 * `along` is the direction in which values flow, and `across` the other.
 */

export interface PlanNode {
  across: number;
  along: number;
  /** The length across of the part at which edges can arrive. */
  body?: number;
  /** A port is a point on the border of the frame. */
  port?: "in" | "out";
}

export interface PlanEdge {
  tail: number;
  head: number;
  /** Offsets across, from the middle of the node. Without one, an edge arrives where it suits. */
  tailAt: number;
  headAt?: number;
}

export interface Plan {
  nodes: PlanNode[];
  edges: PlanEdge[];
}

export type Point = [across: number, along: number];

export interface Solution {
  across: number;
  along: number;
  /** The middle across, and the start along. */
  nodes: Point[];
  /** From tail to head. */
  edges: Point[][];
}
