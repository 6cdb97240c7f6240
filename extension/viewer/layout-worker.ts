/** Runs Graphviz off the page's thread. */

import { type Graph, instance } from "@viz-js/viz";

export type WorkerReply = { json: string } | { error: string };

async function lay(graph: Graph): Promise<WorkerReply> {
  try {
    return { json: (await instance()).renderString(graph, { format: "json0", yInvert: true }) };
  } catch (error) {
    return { error: String(error) };
  }
}

self.addEventListener("message", (event: MessageEvent<Graph>) => {
  void lay(event.data).then((reply) => {
    self.postMessage(reply);
  });
});
