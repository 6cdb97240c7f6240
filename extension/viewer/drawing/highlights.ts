/** Marks the selection, what it is traced to, and the hits of a search. */

import type { Cut } from "../model/cut";
import { reach, type Side } from "../model/reach";
import type { State } from "../model/state";
import type { Tree } from "../model/tree";
import type { Drawing } from "./drawing";

export function highlight(tree: Tree, state: State, cut: Cut, drawing: Drawing): void {
  const { selected, options } = state;
  const traced = (side: Side, isOn: boolean): Set<number> => {
    const nodes = isOn && selected >= 0 ? reach(tree, state, selected, side) : [];
    // Other rounds of the selection's own repeat would light up all of the round on screen.
    const shown = nodes.filter((node) => !tree.holds(cut.hider(node), selected));
    return new Set(shown.map((node) => cut.boxOf(node)));
  };
  const feeders = traced("feeders", options.tracesFeeders);
  const users = traced("users", options.tracesUsers);
  const isTracing = selected >= 0 && (options.tracesFeeders || options.tracesUsers);
  const isChosen = (item: number): boolean => tree.holds(selected, item);
  const marked = selected < 0 ? selected : cut.nearest(selected);

  for (const [item, element] of drawing.items) {
    const isOutside = !isChosen(item) && item !== marked && !cut.contents.has(item);
    element.classList.toggle("selected", item === marked);
    element.setAttribute("aria-selected", `${item === marked}`);
    element.classList.toggle("feeder", isOutside && feeders.has(item));
    element.classList.toggle("user", isOutside && users.has(item));
    element.classList.toggle(
      "dimmed",
      isTracing && isOutside && !feeders.has(item) && !users.has(item),
    );
  }
  for (const { element, links } of drawing.wires) {
    const feeds = links.some(
      ({ tail, head }) =>
        !isChosen(tail) && (isChosen(head) || (feeders.has(tail) && feeders.has(head))),
    );
    const uses = links.some(
      ({ tail, head }) =>
        !isChosen(head) && (isChosen(tail) || (users.has(tail) && users.has(head))),
    );
    const isInside = links.some(({ tail, head }) => isChosen(tail) && isChosen(head));
    element.classList.toggle("feeder", feeds);
    element.classList.toggle("user", uses);
    element.classList.toggle("dimmed", isTracing && !feeds && !uses && !isInside);
    // Edges share trunks, and the last one drawn gives the colour.
    if (feeds || uses) element.parentNode?.append(element);
  }
}

export function markHits(hits: number[], cut: Cut, drawing: Drawing): void {
  const boxes = new Set(hits.map((hit) => (cut.contents.has(hit) ? hit : cut.boxOf(hit))));
  for (const [item, element] of drawing.items) element.classList.toggle("hit", boxes.has(item));
}
