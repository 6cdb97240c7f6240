/** Cuts edges into strands that each join two neighbouring ranks. */

import { entry } from "../model/collections";
import type { Plan, PlanEdge, PlanNode } from "./plan";

export interface Spot extends PlanNode {
  rank: number;
  /** A point that an edge passes through. */
  isBend?: boolean;
}

export interface Stranded {
  /** The plan's nodes, then the bends. */
  spots: Spot[];
  strands: PlanEdge[];
  /** For each edge, its strands from the earlier rank on. Those of one value share a trunk. */
  paths: PlanEdge[][];
}

export function strand({ nodes, edges }: Plan, ranks: number[]): Stranded {
  const spots = nodes.map<Spot>((node, index) => ({ ...node, rank: ranks[index] ?? 0 }));
  const strands: PlanEdge[] = [];
  const trunks = new Map<string, PlanEdge>();
  const added = (each: PlanEdge): PlanEdge => {
    strands.push(each);
    return each;
  };
  const paths = edges.map((edge) => {
    if (edge.tail === edge.head) return [];
    const isBackward = (ranks[edge.tail] ?? 0) > (ranks[edge.head] ?? 0);
    const { tail, head, tailAt, headAt }: PlanEdge = isBackward
      ? { tail: edge.head, head: edge.tail, tailAt: (nodes[edge.head]?.across ?? 0) / 4 }
      : edge;
    const path: PlanEdge[] = [];
    let from = { tail, tailAt };
    for (let rank = (ranks[tail] ?? 0) + 1; rank < (ranks[head] ?? 0); rank++) {
      const trunk = entry(trunks, `${from.tail} ${from.tailAt}`, () =>
        added({ ...from, head: spots.push({ across: 0, along: 0, rank, isBend: true }) - 1 }),
      );
      path.push(trunk);
      from = { tail: trunk.head, tailAt: 0 };
    }
    return [...path, added({ ...from, head, headAt })];
  });
  return { spots, strands, paths };
}
