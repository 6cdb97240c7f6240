/** Turns the edges of a box that is tied to half the picture into stubs. */

import { groupBy } from "./collections";
import type { Link } from "./cut";

const MOST_EDGES_OF_A_HUB = 6;

/** A hub keeps its edge to the nearest box. */
export function markHubs(links: Link[], isGroup: (box: number) => boolean): void {
  const byTail = groupBy(links, ({ tail }) => tail);
  for (const fan of byTail.values()) {
    const far = fan.filter(({ tail, head }) => tail !== head).sort((a, b) => a.head - b.head);
    if (far.length > MOST_EDGES_OF_A_HUB) for (const link of far.slice(1)) link.stub = "at-head";
  }
  for (const [head, fan] of groupBy(links, (link) => link.head)) {
    // What feeds nothing but the hub can stand beside it.
    const far = fan.filter(({ tail, stub }) => !stub && (byTail.get(tail)?.length ?? 0) > 1);
    const most = MOST_EDGES_OF_A_HUB * (isGroup(head) ? 2 : 0.5);
    if (fan.length <= MOST_EDGES_OF_A_HUB || far.length <= most) continue;
    far.sort((a, b) => a.tail - b.tail);
    for (const link of far.slice(0, far.length < fan.length ? undefined : -1))
      link.stub = "at-tail";
  }
}
