/** Lays out one level. Edges bend only between ranks, where no box is, so they cross none. */

import { groupBy } from "../model/collections";
import { placeAcross } from "./graphviz";
import type { Plan, PlanEdge, Point, Solution } from "./plan";
import { rank } from "./ranks";
import { type Spot, strand } from "./strands";

const GAP = { least: 15, most: 60, perRootOfShift: 1.3 };
const LONE_GAP = 12;
const ARROW = 6;
const ARRIVAL = { margin: 12, spacing: 11 };

export function solve(plan: Plan, render: (dot: string) => string): Solution {
  const stranded = strand(plan, rank(plan));
  const { spots, strands, paths } = stranded;
  const middles = placeAcross(stranded, render);
  const half = (spot: number): number => (spots[spot]?.across ?? 0) / 2;
  const left = [...middles].reduce((least, [spot, x]) => Math.min(least, x - half(spot)), Infinity);
  const middle = (spot: number): number => Math.round((middles.get(spot) ?? 0) - left);
  const departure = ({ tail, tailAt }: PlanEdge): number => middle(tail) + tailAt;

  const arrivals = new Map<PlanEdge, number>();
  for (const [head, arriving] of groupBy(strands, (each) => each.head)) {
    const free = arriving.filter(({ headAt }) => headAt === undefined);
    free.sort((a, b) => departure(a) - departure(b));
    const spread = spreadOver(free.map(departure), middle(head), (spots[head]?.body ?? 0) / 2);
    free.forEach((each, index) => arrivals.set(each, spread[index] ?? 0));
  }
  const arrival = (each: PlanEdge): number =>
    arrivals.get(each) ?? middle(each.head) + (each.headAt ?? 0);

  const placed = [...middles.keys()].flatMap((spot) => spots[spot] ?? []);
  const { starts, ends } = bands(placed, strands, spots, (each) => arrival(each) - departure(each));
  const fed = new Set(strands.map(({ head }) => head));
  const start = (spot: number): number => {
    const { rank = 0, along = 0, port } = spots[spot] ?? {};
    const standsAtTheEnd = port ? port === "out" : !fed.has(spot);
    return standsAtTheEnd ? (ends[rank] ?? 0) - along : (starts[rank] ?? 0);
  };
  const solution: Solution = {
    across: [...middles.keys()].reduce(
      (most, spot) => Math.max(most, middle(spot) + half(spot)),
      0,
    ),
    along: ends.at(-1) ?? 0,
    nodes: plan.nodes.map((_, node) => [middle(node), start(node)]),
    edges: [],
  };
  addLoneNodes(solution, plan, (node) => !middles.has(node));

  solution.edges = plan.edges.map((edge, index) => {
    if (edge.tail === edge.head) return loop(solution.nodes[edge.tail], spots[edge.tail]);
    const path = paths[index] ?? [];
    const points = path.flatMap((each): Point[] => {
      const [from, to] = [spots[each.tail], spots[each.head]];
      const run = to?.isBend || to?.port || each.headAt !== undefined ? 0 : ARROW;
      return [
        [departure(each), start(each.tail) + (from?.along ?? 0)],
        [departure(each), ends[from?.rank ?? 0] ?? 0],
        [arrival(each), (starts[to?.rank ?? 0] ?? 0) - run],
        [arrival(each), start(each.head)],
      ];
    });
    return path[0]?.tail === edge.tail ? points : points.reverse();
  });
  return solution;
}

/** Where each rank starts and ends. A gap is longer the further its edges must swing. */
function bands(
  placed: Spot[],
  strands: PlanEdge[],
  spots: Spot[],
  shift: (strand: PlanEdge) => number,
): { starts: number[]; ends: number[] } {
  const byRank = groupBy(placed, (spot) => spot.rank);
  const leaving = groupBy(strands, ({ tail }) => spots[tail]?.rank);
  const [starts, ends]: [number[], number[]] = [[], []];
  const lengthOf = (rank: number): number =>
    Math.max(0, ...(byRank.get(rank) ?? []).map(({ along }) => along));
  for (let [rank, at] = [0, 0]; byRank.has(rank); rank++) {
    starts.push(at);
    ends.push((at += lengthOf(rank)));
    const swing = Math.max(0, ...(leaving.get(rank) ?? []).map((each) => Math.abs(shift(each))));
    const least = lengthOf(rank) && lengthOf(rank + 1) ? GAP.least : 0;
    at += Math.min(
      Math.round(least + GAP.perRootOfShift * Math.sqrt(swing) * (least ? 1 : 1.6)),
      GAP.most,
    );
    if (!least && lengthOf(rank + 1)) at = Math.max(at, (ends.at(-1) ?? 0) + ARROW);
  }
  return { starts, ends };
}

/** Each edge arrives straight below where it comes from, if there is room. */
function spreadOver(wanted: number[], middle: number, half: number): number[] {
  const reach = Math.max(half - ARRIVAL.margin, 0);
  const spacing = Math.min(ARRIVAL.spacing, (2 * reach) / Math.max(wanted.length - 1, 1));
  let previous = -Infinity;
  return wanted.map((each, index) => {
    const latest = middle + reach - (wanted.length - 1 - index) * spacing;
    return (previous = Math.min(Math.max(each, middle - reach, previous + spacing), latest));
  });
}

/** Nodes with no edge stand in columns beside the rest. */
function addLoneNodes(
  solution: Solution,
  { nodes }: Plan,
  isLone: (node: number) => boolean,
): void {
  const lone = [...nodes.entries()].filter(([node]) => isLone(node));
  const area = lone.reduce((sum, [, size]) => sum + size.across * (size.along + LONE_GAP), 0);
  const longest = Math.max(solution.along, Math.sqrt(area));
  let at = Infinity;
  const columns: (typeof lone)[] = [];
  for (const each of lone) {
    if (at + each[1].along > longest) {
      columns.push([]);
      at = 0;
    }
    columns.at(-1)?.push(each);
    at += each[1].along + LONE_GAP;
  }
  for (const column of columns) {
    const left = solution.across && solution.across + 2 * LONE_GAP;
    at = 0;
    const width = Math.max(...column.map(([, { across }]) => across));
    for (const [node, { along }] of column) {
      solution.nodes[node] = [left + width / 2, at];
      solution.along = Math.max(solution.along, at + along);
      at += along + LONE_GAP;
    }
    solution.across = left + width;
  }
}

/** An edge from a node to itself goes round its corner. */
function loop([middle, start]: Point = [0, 0], spot?: Spot): Point[] {
  const side = middle + (spot?.across ?? 0) / 2;
  return [
    [side, start + 12],
    [side + 9, start],
    [side - 10, start - 11],
    [side - 10, start],
  ];
}
