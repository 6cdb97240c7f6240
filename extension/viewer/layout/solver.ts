/** The page's side of the layout worker. A worker that fails or falls silent is replaced. */

import type { WorkerReply } from "../layout-worker";
import type { Plan, Solution } from "./plan";

declare const LAYOUT_WORKER_SOURCE: string;

const PATIENCE_IN_MS = { least: 8000, perEdge: 20 };
const MOST_REMEMBERED = 500;

export class Solver {
  onRestart?: (reason: string) => void;
  private readonly url = URL.createObjectURL(
    new Blob([LAYOUT_WORKER_SOURCE], { type: "text/javascript" }),
  );
  /** `crash` settles when the worker fails, which it can before it is asked anything. */
  private running = this.start();
  private queue: Promise<unknown> = Promise.resolve();
  /** Layers that are alike have the same plan, and so has a level that did not change. */
  private readonly known = new Map<string, Solution>();

  async solve(plan: Plan): Promise<Solution> {
    const key = JSON.stringify(plan);
    const answer = this.queue.then(() => this.known.get(key) ?? this.askTwice(plan));
    this.queue = answer.then(
      (solution) => {
        if (this.known.size >= MOST_REMEMBERED) this.known.clear();
        this.known.set(key, solution);
      },
      () => undefined,
    );
    return answer;
  }

  /** A Graphviz instance that has been used can crash on what a fresh one lays out. */
  private async askTwice(plan: Plan): Promise<Solution> {
    const first = await this.ask(plan);
    if ("solution" in first) return first.solution;
    this.onRestart?.(first.error);
    const second = await this.ask(plan);
    if ("solution" in second) return second.solution;
    throw new Error(second.error);
  }

  private start(): { worker: Worker; crash: Promise<WorkerReply> } {
    const worker = new Worker(this.url);
    const crash = new Promise<WorkerReply>((resolve) => {
      worker.onerror = (event) => {
        event.preventDefault();
        resolve({ error: event.message || "it did not start" });
      };
    });
    return { worker, crash };
  }

  private async ask(plan: Plan): Promise<WorkerReply> {
    const { worker, crash } = this.running;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const answer = new Promise<WorkerReply>((resolve) => {
      worker.onmessage = (event: MessageEvent<WorkerReply>) => {
        resolve(event.data);
      };
      // A worker that was killed sends no event.
      const patience = PATIENCE_IN_MS.least + PATIENCE_IN_MS.perEdge * plan.edges.length;
      timer = setTimeout(resolve, patience, { error: "it gave no answer" });
      worker.postMessage(plan);
    });
    const reply = await Promise.race([answer, crash]);
    clearTimeout(timer);
    if ("error" in reply) {
      worker.terminate();
      this.running = this.start();
    }
    return reply;
  }
}
