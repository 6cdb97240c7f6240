/** The canvas: lays a state out, draws it, and keeps the user's place on it. */

import { Camera } from "./camera";
import { Drawing } from "./drawing/drawing";
import { Ruler } from "./drawing/faces";
import { svg } from "./elements";
import { overview } from "./layout/overview";
import type { Position, Rectangle } from "./layout/pieces";
import { layOut, type Sheet } from "./layout/sheet";
import type { Solver } from "./layout/solver";
import type { State } from "./model/state";
import type { Tree } from "./model/tree";

const GLIDE = { duration: 150, easing: "ease-out" };
const MOST_GLIDING = 300;

export class Stage {
  private readonly world = svg("g");
  readonly canvas = svg("svg", { class: "canvas", tabindex: 0, role: "tree" }, [this.world]);
  readonly camera: Camera;
  sheet?: Sheet;
  drawing?: Drawing;
  private readonly ruler = new Ruler();
  private turn = 0;

  constructor(
    private readonly tree: Tree,
    private readonly solver: Solver,
    onDragged: () => void,
  ) {
    this.camera = new Camera(this.canvas, this.world, onDragged);
  }

  get room(): Rectangle {
    return { x: 0, y: 0, width: this.canvas.clientWidth, height: this.canvas.clientHeight };
  }

  /** False when a later call has taken over. `aim` moves the camera once the areas are known. */
  async show(
    state: State,
    wantsOverview: boolean,
    aim: (before?: Sheet) => void,
  ): Promise<boolean> {
    const turn = ++this.turn;
    const trial = structuredClone(state);
    const lay = (): Promise<Sheet> => layOut(this.tree, trial, this.ruler, this.solver);
    const sheet = await (wantsOverview ? overview(this.tree, trial, lay, this.room) : lay());
    if (turn !== this.turn) return false;

    const [before, corners] = [this.sheet, this.corners()];
    state.open = trial.open;
    this.sheet = sheet;
    this.drawing = new Drawing(this.tree, trial, sheet, this.ruler);
    this.world.replaceChildren(this.drawing.element);
    const scale = this.camera.view.scale;
    aim(before);
    if (before?.cut.root === sheet.cut.root && scale === this.camera.view.scale)
      this.glide(corners);
    requestAnimationFrame(() => performance.mark("graph-drawn"));
    return true;
  }

  cancel(): void {
    this.turn++;
  }

  area(item: number): Rectangle | undefined {
    return this.sheet?.areas.get(this.sheet.cut.nearest(item));
  }

  openingView({ options }: State, room = this.room): void {
    if (!this.sheet) return;
    const { areas, boxes, root } = this.sheet;
    const along = (area: Rectangle): number => (options.isSideways ? area.x : area.y);
    const [first] = boxes
      .flatMap((box) => areas.get(box) ?? [])
      .sort((a, b) => along(a) - along(b));
    this.camera.open(root, room, first);
  }

  /** The middle of the item's top stays where it is on screen. */
  holdStill(item: number, before?: Sheet): void {
    const held = this.tree
      .path(item)
      .findLast((n) => before?.areas.has(n) && this.sheet?.areas.has(n));
    const [from, to] = [before, this.sheet].map((sheet) => sheet?.areas.get(held ?? -1));
    const top = ({ x, y, width }: Rectangle): Position => ({ x: x + width / 2, y });
    if (from && to) this.camera.follow(top(from), top(to));
  }

  /** The box nearest to the middle of the screen. */
  middleBox(): number {
    const { width, height } = this.room;
    const distance = (box: number): number => {
      const area = this.area(box);
      const { x, y } = area ? this.camera.onScreen(area) : { x: Infinity, y: Infinity };
      return Math.hypot(x - width / 2, y - height / 2);
    };
    return this.sheet?.boxes.toSorted((a, b) => distance(a) - distance(b))[0] ?? -1;
  }

  private corners(): Map<number, Position> {
    return new Map(
      [...(this.sheet?.areas ?? [])].map(([n, area]) => [n, this.camera.onScreen(area)]),
    );
  }

  /** Boxes slide from where they were, so that the eye can follow them. */
  private glide(before: Map<number, Position>): void {
    if (!this.drawing || this.drawing.items.size > MOST_GLIDING) return;
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const [after, { scale }] = [this.corners(), this.camera.view];
    const fade = { opacity: [0, 1] };
    for (const [item, element] of this.drawing.items) {
      const [from, to] = [before.get(item), after.get(item)];
      const shift = from && to && `${(from.x - to.x) / scale}px ${(from.y - to.y) / scale}px`;
      element.animate(shift ? { translate: [shift, "0 0"] } : fade, GLIDE);
    }
    this.drawing.wires[0]?.element.parentElement?.animate(fade, { ...GLIDE, easing: "ease-in" });
  }
}
