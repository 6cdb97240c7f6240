/** Lays out a cut from the inside out: each open group alone, and then as one box of the next. */

import { type Faces, TOGGLE } from "../drawing/faces";
import { entry, groupBy } from "../model/collections";
import type { Cut } from "../model/cut";
import { BORDER, type Segment, segmentsByFrame } from "../model/levels";
import type { Options } from "../model/state";
import type { Tree } from "../model/tree";
import { shorten } from "../wording";
import { boxPiece, stubPiece } from "./boxes";
import { Axes, type FramePiece, HEADING_HEIGHT, type Piece, type Position } from "./pieces";
import type { Plan, PlanEdge, Solution } from "./plan";
import type { Solver } from "./solver";

const PADDING = 12;
const END_PADDING = 8;
const LONGEST_STUB = 28;
export const STEPPER_BUTTON = 18;

interface Level {
  pieces: Piece[];
  plan: Plan;
  /** The plan's node for each signal that crosses the border. */
  ports: Record<"in" | "out", Map<string, number>>;
}

export class Arranger {
  private readonly axes: Axes;
  private readonly segments: Map<number, Segment[]>;
  private readonly leaving: Map<number, { type: string }[]>;

  constructor(
    private readonly tree: Tree,
    private readonly cut: Cut,
    private readonly faces: Faces,
    private readonly solver: Solver,
    options: Options,
  ) {
    this.axes = new Axes(options);
    this.segments = segmentsByFrame(cut);
    this.leaving = groupBy(cut.links, ({ tail }) => tail);
  }

  async frame(item: number): Promise<FramePiece> {
    const pieces = await Promise.all(
      (this.cut.contents.get(item) ?? []).map(async (child) => {
        if (this.cut.contents.has(child)) return this.frame(child);
        const types = new Set(this.leaving.get(child)?.map(({ type }) => type));
        return boxPiece(child, [...types], this.faces, this.axes);
      }),
    );
    const segments = this.segments.get(item) ?? [];
    const level = this.plan(pieces, segments);
    return this.framed(item, level, segments, await this.solver.solve(level.plan));
  }

  /** The plan has a node for each piece, then the ports, and an edge for each segment. */
  private plan(children: Piece[], segments: Segment[]): Level {
    const pieces = [...children];
    const places = new Map(children.map(({ item }, place) => [item, place]));
    const stubs = segments.map(({ from, to, links: [link] }) => {
      if (!link?.stub) return undefined;
      const hub = link.stub === "at-head" ? from : to;
      const name = this.tree.fullName(hub);
      return pieces.push(stubPiece(hub, shorten(name, LONGEST_STUB), this.faces.ruler)) - 1;
    });
    const nodes: Plan["nodes"] = pieces.map((piece) => {
      const [across, along] = this.axes.extent(piece);
      const [body] = this.axes.extent(piece.type === "frame" ? piece : piece.body);
      return { across, along, body };
    });
    const ports = { in: new Map<string, number>(), out: new Map<string, number>() };
    const end = (item: number, port: "in" | "out", signal: string): number =>
      item === BORDER
        ? entry(ports[port], signal, () => nodes.push({ across: 0, along: 0, port }) - 1)
        : (places.get(item) ?? 0);
    const edges = segments.map<PlanEdge>(({ from, to, signal, links: [link] }, index) => {
      const stub = link?.stub;
      const tail = stub === "at-head" ? (stubs[index] ?? 0) : end(from, "in", signal);
      const head = stub === "at-tail" ? (stubs[index] ?? 0) : end(to, "out", signal);
      const tailAt = pieces[tail]?.outlets.get(signal) ?? 0;
      return { tail, head, tailAt, headAt: pieces[head]?.inlets.get(signal) };
    });
    return { pieces, plan: { nodes, edges }, ports };
  }

  private framed(item: number, level: Level, segments: Segment[], solution: Solution): FramePiece {
    const { axes, faces } = this;
    const { pieces, plan, ports } = level;
    const isRoot = item === this.cut.root;
    const heading = isRoot ? [] : faces.heading(item);
    const stepper = faces.stepper(item);
    const content = axes.size([solution.across, solution.along]);
    const portAt = (node: number): number => solution.nodes[node]?.[0] ?? 0;

    // Edges that cross the heading pass between the title and the stepper.
    const titleRoom = TOGGLE + faces.ruler.width(heading) + PADDING;
    const stepperRoom = stepper ? faces.ruler.width([stepper]) + 2 * STEPPER_BUTTON + PADDING : 0;
    const crossing = axes.isSideways ? [] : [...ports[axes.isReversed ? "out" : "in"].values()];
    let left = Math.max(PADDING, ...crossing.map((node) => titleRoom - portAt(node)));
    let width = Math.max(
      left + content.width + PADDING,
      ...crossing.map((node) => left + portAt(node) + stepperRoom),
    );
    const spare = Math.max(titleRoom + stepperRoom - width, 0);
    [left, width] = [left + Math.round(spare / 2), 2 * Math.ceil((width + spare) / 2)];
    const size = isRoot
      ? content
      : { width, height: HEADING_HEIGHT + content.height + END_PADDING };
    const origin = isRoot ? { x: 0, y: 0 } : { x: left, y: HEADING_HEIGHT };
    const moved = ({ x, y }: Position): Position => ({ x: x + origin.x, y: y + origin.y });

    const [across, length] = axes.extent(size);
    const shift = axes.isSideways ? origin.y : origin.x;
    const offsets = (side: Map<string, number>): Map<string, number> =>
      new Map([...side].map(([signal, node]) => [signal, shift + portAt(node) - across / 2]));
    const border = (node: number, along: number): Position[] =>
      plan.nodes[node]?.port ? [axes.position([shift + portAt(node), along], length)] : [];

    const wires = plan.edges.map(({ tail, head, headAt }, index) => {
      const { links = [], signal = "" } = segments[index] ?? {};
      const inner = solution.edges[index]?.map((each) =>
        moved(axes.position(each, solution.along)),
      );
      const from = pieces[tail];
      return {
        points: [...border(tail, 0), ...(inner ?? []), ...border(head, length)],
        links,
        startsAtBox: from !== undefined && !(from.type === "frame" && from.outlets.has(signal)),
        endsAtBox: head < pieces.length && headAt === undefined,
      };
    });
    const children = pieces.map((piece, node) => ({
      piece,
      at: moved(axes.corner(solution.nodes[node] ?? [0, 0], piece, solution.along)),
    }));
    const sides = { inlets: offsets(ports.in), outlets: offsets(ports.out) };
    return { type: "frame", item, ...size, ...sides, heading, stepper, children, wires };
  }
}
