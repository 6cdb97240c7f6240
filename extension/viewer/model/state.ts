/** What the user has chosen to see. */

import type { Tree } from "./tree";

export const ALL_ROUNDS = -1;
export const BY_KIND = -1;
export const NOTHING = -1;

export interface View {
  x: number;
  y: number;
  scale: number;
}

export interface Options {
  isSideways: boolean;
  followsGradients: boolean;
  showsNoise: boolean;
  tracesFeeders: boolean;
  tracesUsers: boolean;
}

export interface State {
  picture: number;
  open: Set<number>;
  /** The round that an open repeat shows, if not its first. */
  rounds: Map<number, number>;
  /** Nodes whose noise is shown. */
  unfolded: Set<number>;
  selected: number;
  /** When set, only what lies within `reach` steps of the item is shown. */
  focus?: { item: number; reach: number };
  colouring: number;
  options: Options;
  /** Unset until the user has a place to keep; the viewer then chooses an overview. */
  view?: View;
}

export function firstState({ scene }: Tree): State {
  return {
    picture: scene.shown,
    open: new Set(),
    rounds: new Map(),
    unfolded: new Set(),
    selected: NOTHING,
    colouring: scene.opensColoured ? 0 : BY_KIND,
    options: {
      isSideways: false,
      followsGradients: false,
      showsNoise: false,
      tracesFeeders: false,
      tracesUsers: false,
    },
  };
}

export const rootOf = (tree: Tree, { picture }: State): number =>
  tree.scene.pictures[picture]?.root ?? 0;

export function isFolded(tree: Tree, state: State, item: number): boolean {
  const host = tree.host(item);
  return host >= 0 && !state.options.showsNoise && !state.unfolded.has(host);
}

/** Opens the groups around an item, and turns each repeat to the round that holds it. */
export function uncover(tree: Tree, state: State, item: number): void {
  state.picture = tree.pictureOf(item);
  if (isFolded(tree, state, item)) state.unfolded.add(tree.host(item));
  for (const each of tree.path(item).slice(1)) {
    const parent = tree.parent(each);
    state.open.add(parent);
    if (tree.isRepeat(parent) && state.rounds.get(parent) !== ALL_ROUNDS) {
      state.rounds.set(parent, tree.children(parent).indexOf(each));
    }
  }
}

/** Turns a repeat to another round, in which the same groups are open. */
export function turn(tree: Tree, state: State, repeat: number, round: number): void {
  const rounds = tree.children(repeat);
  const [from, to] = [rounds[state.rounds.get(repeat) ?? 0], rounds[round]];
  const selected = state.selected;
  const copy = (old: number, fresh: number): void => {
    if (old === selected) state.selected = fresh;
    if (state.open.has(old)) state.open.add(fresh);
    else state.open.delete(fresh);
    const counterparts = tree.children(fresh);
    tree.children(old).forEach((child, index) => {
      if (counterparts[index] !== undefined) copy(child, counterparts[index]);
    });
  };
  if (from !== undefined && to !== undefined) copy(from, to);
  state.rounds.set(repeat, round);
}
