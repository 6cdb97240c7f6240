/** Puts each node of a level in a rank, so that edges lead to later ranks. */

import type { Plan } from "./plan";

/** The edges of a cycle that must lead back are simply left out of account. */
export function rank({ nodes, edges }: Plan): number[] {
  const feeders = nodes.map(() => new Set<number>());
  for (const { tail, head } of edges) feeders[head]?.add(tail);

  const order: number[] = [];
  const progress = nodes.map(() => "new");
  const visit = (node: number): void => {
    progress[node] = "entered";
    for (const feeder of feeders[node] ?? []) {
      if (progress[feeder] === "entered") feeders[node]?.delete(feeder);
      else if (progress[feeder] === "new") visit(feeder);
    }
    progress[node] = "done";
    order.push(node);
  };
  for (let node = nodes.length - 1; node >= 0; node--) if (progress[node] === "new") visit(node);

  const users = nodes.map((): number[] => []);
  feeders.forEach((fedBy, node) => {
    if (nodes[node]?.port !== "out") for (const feeder of fedBy) users[feeder]?.push(node);
  });
  const ranks = nodes.map(() => 0);
  const isLoose = nodes.map(() => false);
  for (const node of order) {
    const fedBy = [...(feeders[node] ?? [])];
    ranks[node] = Math.max(-1, ...fedBy.map((each) => ranks[each] ?? 0)) + 1;
    isLoose[node] =
      !nodes[node]?.port && fedBy.every((each) => isLoose[each] && users[each]?.length === 1);
  }
  // A weight, and what is made from it alone, waits until just before it is used.
  for (const node of order.toReversed()) {
    const usedAt = users[node]?.map((each) => ranks[each] ?? 0) ?? [];
    if (isLoose[node] && usedAt.length > 0) ranks[node] = Math.min(...usedAt) - 1;
  }
  const last = Math.max(...ranks);
  return ranks.map((each, node) => (nodes[node]?.port === "out" ? last : each));
}
