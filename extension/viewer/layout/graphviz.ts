/** Has Graphviz order each rank and place its nodes across. */

import type { PlanEdge } from "./plan";
import type { Spot, Stranded } from "./strands";

const POINTS_PER_INCH = 72;
const SPACING = 16;
const MOST_SPOTS_PLACED_WITH_CARE = 500;
/** Graphviz keeps the sizes of a table in 16 bits. */
const WIDEST_TABLE = 60_000;

/** The middle of each spot. Those that no strand touches have none. */
export function placeAcross(
  { spots, strands }: Stranded,
  render: (dot: string) => string,
): Map<number, number> {
  if (strands.length === 0) return new Map();
  const offsets = new Map<number, Set<number>>();
  const end = (node: number, at = 0): string => {
    const width = spots[node]?.across ?? 0;
    const offset = width > WIDEST_TABLE ? 0 : Math.round(at);
    offsets.set(node, (offsets.get(node) ?? new Set<number>()).add(offset));
    return offset === 0 ? `${node}` : `${node}:"p${offset}"`;
  };
  const fed = new Set(strands.map(({ head }) => head));
  const edges = strands.map(
    (each) =>
      `${end(each.tail, each.tailAt)}->${end(each.head, each.headAt)}` +
      `[weight=${weight(each, spots, fed)}]`,
  );
  const nodes = [...offsets]
    .sort(([a], [b]) => a - b)
    .map(([node, at]) => `${node}[${shape(spots[node]?.across ?? 0, at)}]`);
  const haste = spots.length > MOST_SPOTS_PLACED_WITH_CARE ? "nslimit=3 mclimit=0.3" : "";
  const plain = render(
    `digraph{splines=none nodesep=${SPACING / POINTS_PER_INCH} ${haste}
    node[shape=box label="" height=0.1 width=0.01 margin=0] ${[...nodes, ...edges].join("\n")}}`,
  );
  const placed = [...plain.matchAll(/^node (\d+) (\S+)/gm)];
  return new Map(placed.map(([, node, x]) => [Number(node), Number(x) * POINTS_PER_INCH]));
}

/** The main line runs straight, a long edge runs straight beside it, and weights give way. */
function weight({ tail, head }: PlanEdge, spots: Spot[], fed: Set<number>): number {
  const bends = Number(spots[tail]?.isBend ?? false) + Number(spots[head]?.isBend ?? false);
  if (bends > 0) return bends === 2 ? 16 : 2;
  return fed.has(tail) || spots[tail]?.port ? 10 : 1;
}

/** Only a table has ports at chosen places: each is a narrow cell between empty ones. */
function shape(width: number, offsets: Set<number>): string {
  const ports = [...offsets].filter(Boolean).sort((a, b) => a - b);
  if (ports.length === 0) return `width=${Math.max(width, 1) / POINTS_PER_INCH}`;
  const cell = (size: number, more = ""): string =>
    size >= 1 ? `<td width="${size}" height="4" ${more}></td>` : "";
  let at = -Math.round(width / 2);
  const cells = ports.map((offset) => {
    const before = cell(offset - 1 - at);
    at = offset + 1;
    return before + cell(2, `port="p${offset}"`);
  });
  const table = '<table border="0" cellspacing="0" cellpadding="0">';
  return `shape=plain label=<${table}<tr>${cells.join("")}${cell(Math.round(width / 2) - at)}</tr></table>>`;
}
