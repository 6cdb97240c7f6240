/** Wires the parts together. Nothing here starts a process. */

import { commands, type ExtensionContext, window } from "vscode";
import { Answers } from "./answers";
import { registerComparing } from "./comparing";
import { watchDumps } from "./dump-watcher";
import { giveInputs } from "./give-inputs";
import { registerLargeDump } from "./large-dump";
import { goToLargest } from "./largest";
import { registerModels } from "./models";
import { Panel } from "./panel";
import { registerProfiling } from "./profiling";
import { Server } from "./server";
import { registerShowGraph } from "./show-graph";

let server: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel("torchloupe server", { log: true });
  const answers = new Answers(context);
  const started = (server = new Server(context, log, answers));
  const panel = new Panel(context);

  context.subscriptions.push(
    log,
    server,
    panel,
    watchDumps(server, context.workspaceState),
    registerModels(context, server, panel, answers),
    registerShowGraph(server, panel),
    registerLargeDump(context, server),
    registerProfiling(context, server, panel),
    registerComparing(context, server, panel),
    commands.registerCommand("torchloupe.goToLargest", () => goToLargest(started)),
    commands.registerCommand("torchloupe.giveInputs", (...lens: unknown[]) =>
      giveInputs(started, answers, lens),
    ),
  );
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
