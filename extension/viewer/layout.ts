/** Places a picture's boxes and edges. Graphviz gets sizes and numbers, and never a label. */

import type { Graph } from "@viz-js/viz";
import type { WorkerReply } from "./layout-worker";
import type { Picture } from "./picture";

declare const LAYOUT_WORKER_SOURCE: string;

export interface Size {
  width: number;
  height: number;
}
export interface Rectangle extends Size {
  x: number;
  y: number;
}
export interface Layout {
  bounds: Rectangle;
  boxes: Rectangle[];
  groups: Map<number, Rectangle>;
  /** SVG path data. */
  edges: string[];
}

interface GraphvizOutput {
  bb: string;
  objects?: { name: string; pos?: string; bb?: string }[];
  edges?: { pos?: string }[];
}
type Subgraph = Required<Pick<Graph, "name" | "nodes" | "subgraphs" | "graphAttributes">>;

const POINTS_PER_INCH = 72;
const MOST_BOXES_LAID_OUT_WITH_CARE = 400;
const QUICK_LAYOUT = { nslimit: 2, nslimit1: 2, mclimit: 0.2, splines: "polyline" };

export async function layOut(
  picture: Picture,
  sizes: Size[],
  signal: AbortSignal,
): Promise<Layout> {
  let output: GraphvizOutput;
  try {
    output = await runGraphviz(toGraphviz(picture, sizes), signal);
  } catch (error) {
    // Graphviz fails on some nestings of clusters; the graph is still worth seeing without them.
    if (signal.aborted || picture.groups.length === 0) throw error;
    output = await runGraphviz(toGraphviz({ ...picture, groups: [] }, sizes), signal);
  }
  return fromGraphviz(output, sizes);
}

function toGraphviz(picture: Picture, sizes: Size[]): Graph {
  const clusters = picture.groups.map<Subgraph>((group, index) => ({
    name: `cluster${index}`,
    // A stand-in of the same length keeps room for the title.
    graphAttributes: { label: "x".repeat(group.title.length), fontname: "Courier", fontsize: 11 },
    nodes: [],
    subgraphs: [],
  }));
  picture.boxes.forEach((box, index) =>
    clusters[box.group ?? -1]?.nodes.push({ name: `${index}` }),
  );
  const subgraphs: Subgraph[] = [];
  clusters.forEach((cluster, index) => {
    (clusters[picture.groups[index]?.parent ?? -1]?.subgraphs ?? subgraphs).push(cluster);
  });
  return {
    graphAttributes: {
      ranksep: 0.3,
      nodesep: 0.25,
      ...(sizes.length > MOST_BOXES_LAID_OUT_WITH_CARE ? QUICK_LAYOUT : {}),
    },
    nodeAttributes: { shape: "box", fixedsize: true, label: "" },
    edgeAttributes: { arrowsize: 0.6 },
    nodes: sizes.map((size, index) => ({
      name: `${index}`,
      attributes: { width: size.width / POINTS_PER_INCH, height: size.height / POINTS_PER_INCH },
    })),
    edges: picture.edges.map(([tail, head]) => ({ tail: `${tail}`, head: `${head}` })),
    subgraphs,
  };
}

/** Each layout gets a new worker: a Graphviz instance that was used before can crash. */
async function runGraphviz(graph: Graph, signal: AbortSignal): Promise<GraphvizOutput> {
  const url = URL.createObjectURL(new Blob([LAYOUT_WORKER_SOURCE], { type: "text/javascript" }));
  const worker = new Worker(url);
  try {
    const reply = await new Promise<WorkerReply>((resolve) => {
      worker.onmessage = (event: MessageEvent<WorkerReply>) => {
        resolve(event.data);
      };
      worker.onerror = (event) => {
        resolve({ error: event.message });
      };
      signal.addEventListener("abort", () => {
        resolve({ error: "cancelled" });
      });
      worker.postMessage(graph);
    });
    if ("error" in reply) throw new Error(reply.error);
    return JSON.parse(reply.json) as GraphvizOutput;
  } finally {
    worker.terminate();
    URL.revokeObjectURL(url);
  }
}

function fromGraphviz(output: GraphvizOutput, sizes: Size[]): Layout {
  const boxes: Rectangle[] = [];
  const groups = new Map<number, Rectangle>();
  for (const { name, pos, bb } of output.objects ?? []) {
    const size = sizes[Number(name)];
    if (size && pos) {
      const [x = 0, y = 0] = pos.split(",").map(Number);
      boxes[Number(name)] = { x: x - size.width / 2, y: y - size.height / 2, ...size };
    } else if (bb) {
      groups.set(Number(name.slice("cluster".length)), rectangle(bb));
    }
  }
  const edges = (output.edges ?? []).flatMap(({ pos }) => (pos ? [pathData(pos)] : []));
  return { bounds: rectangle(output.bb), boxes, groups, edges };
}

function rectangle(corners: string): Rectangle {
  const [left = 0, y1 = 0, right = 0, y2 = 0] = corners.split(",").map(Number);
  return { x: left, y: Math.min(y1, y2), width: right - left, height: Math.abs(y2 - y1) };
}

/** Graphviz writes `e,x,y` for the tip of the arrow, then the points of a cubic spline. */
function pathData(position: string): string {
  const [tip = "", first = "", ...controls] = position.split(" ");
  return `M${first}C${controls.join(" ")}L${tip.slice("e,".length)}`;
}
