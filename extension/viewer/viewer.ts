/** All that the user can do to one scene. The controls call it, and listen to it. */

import { highlight, markHits } from "./drawing/highlights";
import type { Rectangle } from "./layout/pieces";
import type { Sheet } from "./layout/sheet";
import type { Solver } from "./layout/solver";
import type { Cursor } from "./messages";
import { itemsAt } from "./model/search";
import {
  ALL_ROUNDS,
  isFolded,
  NOTHING,
  type Options,
  rootOf,
  type State,
  turn,
  uncover,
} from "./model/state";
import type { Tree } from "./model/tree";
import { Stage } from "./stage";

const MOST_BOXES_OPENED_AT_ONCE = 1500;

export class Viewer {
  readonly stage: Stage;
  /** Called after each change of the picture or the selection. */
  readonly listeners: (() => void)[] = [];
  onPlace?: () => void;
  onNotice?: (text: string, retry?: () => void) => void;
  /** The part of the canvas that no card covers. */
  freeRoom = (): Rectangle => this.stage.room;
  private hits: number[] = [];

  constructor(
    readonly tree: Tree,
    readonly state: State,
    solver: Solver,
  ) {
    this.stage = new Stage(tree, solver, () => {
      this.keepPlace();
    });
  }

  /** Shows the user's place, or an overview for as long as there is none. */
  start(): void {
    const { view } = this.state;
    this.redraw(!view, () => {
      if (view) this.stage.camera.moveTo(view);
      else this.stage.openingView(this.state);
    });
  }

  showOverview(picture = this.state.picture): void {
    Object.assign(this.state, { picture, view: undefined, focus: undefined, selected: NOTHING });
    this.start();
  }

  select(item: number): void {
    this.state.selected = item;
    this.changed();
    this.keepPlace();
  }

  /** Selects an item wherever it is, and brings it into sight. */
  reveal(item: number, how: "centre" | "bringIntoSight" = "centre"): void {
    const { tree, state, stage } = this;
    const aim = (): void => {
      this.changed();
      const area = stage.area(item);
      if (area) stage.camera[how](area, this.freeRoom());
      this.keepPlace();
    };
    state.selected = item;
    if (tree.parent(item) < 0) {
      this.showOverview(tree.pictureOf(item));
    } else if (stage.sheet?.areas.has(item) && tree.pictureOf(item) === state.picture) {
      aim();
    } else {
      state.focus = undefined;
      uncover(tree, state, item);
      this.redraw(false, (before) => {
        stage.holdStill(item, before);
        aim();
      });
    }
  }

  /** Of the nodes that a line of code made, one that is already in sight is best. */
  followCursor(cursor: Cursor): void {
    const { tree, state, stage } = this;
    const found = itemsAt(tree, cursor).map((n) => (isFolded(tree, state, n) ? tree.host(n) : n));
    const isInShownRound = (item: number): boolean => stage.sheet?.cut.hider(item) === -1;
    const best =
      found.findLast((item) => stage.sheet?.areas.has(item)) ??
      found.findLast(isInShownRound) ??
      found[0];
    if (best !== undefined && !found.includes(state.selected)) this.reveal(best, "bringIntoSight");
  }

  toggle(group: number): void {
    const { tree, state, stage } = this;
    if (!tree.isGroup(group)) return;
    const wasOpen = stage.sheet?.cut.contents.has(group);
    if (state.focus) uncover(tree, state, group);
    state.focus = undefined;
    if (wasOpen) state.open.delete(group);
    else state.open.add(group);
    if (wasOpen && tree.holds(group, state.selected)) state.selected = group;
    this.redraw(false, (before) => {
      stage.holdStill(group, before);
      const area = stage.area(group);
      // Only sideways, and only to keep the title in sight.
      if (area) stage.camera.bringIntoSight({ ...area, width: 120, height: 1 }, stage.room);
      this.keepPlace();
    });
  }

  openNextLevel(): void {
    const { tree, state, stage } = this;
    const closed = stage.sheet?.boxes.filter((box) => tree.isGroup(box)) ?? [];
    const added = closed.reduce(
      (sum, box) => sum + (tree.isRepeat(box) ? 1 : tree.children(box).length),
      0,
    );
    if (added > MOST_BOXES_OPENED_AT_ONCE) {
      this.onNotice?.(
        "That level is too large to open all at once. Open the groups that you need.",
      );
      return;
    }
    for (const group of closed) state.open.add(group);
    this.rearrange();
  }

  closeAll(): void {
    this.state.open.clear();
    this.state.focus = undefined;
    this.refit();
  }

  step(repeat: number, by: number): void {
    const [round, count] = [this.state.rounds.get(repeat) ?? 0, this.tree.children(repeat).length];
    if (round !== ALL_ROUNDS) this.turnTo(repeat, (round + by + count) % count);
  }

  turnTo(repeat: number, round: number): void {
    turn(this.tree, this.state, repeat, round);
    this.state.open.add(repeat);
    this.rearrange(repeat);
  }

  toggleNoiseOf(host: number): void {
    if (!this.state.unfolded.delete(host)) this.state.unfolded.add(host);
    this.rearrange(host);
  }

  /** Shows only what is within some steps of the selection; with none, everything again. */
  focus(reach: number): void {
    const { state } = this;
    const item = state.focus?.item ?? state.selected;
    if (item === NOTHING) return;
    state.focus = reach > 0 ? { item, reach } : undefined;
    if (state.focus) this.refit();
    else this.rearrange(item);
  }

  flip(option: keyof Options): void {
    this.state.options[option] = !this.state.options[option];
    if (option === "tracesFeeders" || option === "tracesUsers") this.select(this.state.selected);
    else if (option === "showsNoise") this.restyle();
    else if (this.state.view) this.refit();
    else this.start();
  }

  colourBy(colouring: number): void {
    this.state.colouring = colouring;
    this.restyle();
  }

  showHits(hits: number[]): void {
    const { sheet, drawing } = this.stage;
    this.hits = hits;
    if (sheet && drawing) markHits(hits, sheet.cut, drawing);
  }

  fit(): void {
    if (this.stage.sheet) this.stage.camera.fit(this.stage.sheet.root, this.freeRoom());
    this.keepPlace();
  }

  keepPlace(): void {
    if (this.stage.sheet) this.state.view = this.stage.camera.view;
    this.onPlace?.();
  }

  get root(): number {
    return rootOf(this.tree, this.state);
  }

  /** An overview stays fitted to the screen. */
  private restyle(): void {
    if (this.state.view) {
      this.rearrange();
      return;
    }
    this.redraw(false, () => {
      this.stage.openingView(this.state);
    });
  }

  private rearrange(anchor = this.state.selected): void {
    const still = anchor === NOTHING ? this.stage.middleBox() : anchor;
    this.redraw(false, (before) => {
      this.stage.holdStill(still, before);
      this.keepPlace();
    });
  }

  private refit(): void {
    this.redraw(false, () => {
      const area = this.stage.area(this.state.selected);
      this.changed();
      this.stage.openingView(this.state, this.freeRoom());
      if (area) this.stage.camera.bringIntoSight(area, this.freeRoom());
      this.keepPlace();
    });
  }

  private redraw(wantsOverview: boolean, aim: (before?: Sheet) => void): void {
    this.stage.canvas.setAttribute("aria-busy", "true");
    this.stage.show(this.state, wantsOverview, aim).then(
      (isShown) => {
        if (!isShown) return;
        this.stage.canvas.setAttribute("aria-busy", "false");
        this.changed();
        this.showHits(this.hits);
        this.onPlace?.();
      },
      (error: unknown) => {
        this.stage.canvas.setAttribute("aria-busy", "false");
        const reason = error instanceof Error ? error.message : String(error);
        this.onNotice?.(`The graph could not be laid out: ${reason}.`, () => {
          this.redraw(wantsOverview, aim);
        });
      },
    );
  }

  private changed(): void {
    const { sheet, drawing, canvas } = this.stage;
    if (!sheet || !drawing) return;
    highlight(this.tree, this.state, sheet.cut, drawing);
    const active = drawing.items.get(sheet.cut.nearest(this.state.selected));
    if (active) canvas.setAttribute("aria-activedescendant", active.id);
    else canvas.removeAttribute("aria-activedescendant");
    for (const listener of this.listeners) listener();
  }
}
