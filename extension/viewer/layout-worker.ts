/** Lays out levels off the page's thread. */

import { instance } from "@viz-js/viz";
import type { Plan, Solution } from "./layout/plan";
import { solve } from "./layout/solving";

export type WorkerReply = { solution: Solution } | { error: string };

const graphviz = instance();

async function lay(plan: Plan): Promise<WorkerReply> {
  try {
    const viz = await graphviz;
    return { solution: solve(plan, (dot) => viz.renderString(dot, { format: "plain" })) };
  } catch (error) {
    return { error: String(error) };
  }
}

self.addEventListener("message", (event: MessageEvent<Plan>) => {
  void lay(event.data).then((reply) => {
    self.postMessage(reply);
  });
});
