/** Wires the parts together. Nothing here starts a process. */

import { commands, type ExtensionContext, languages, window, workspace } from "vscode";
import { Answers } from "./answers";
import { registerComparing } from "./comparing";
import { DevicePicker } from "./device-picker";
import { watchDumps } from "./dump-watcher";
import { giveInputs } from "./give-inputs";
import { mayHoldModel } from "./markers";
import { ModelLenses } from "./model-lenses";
import { Panel } from "./panel";
import { registerProfiling } from "./profiling";
import { Renderer } from "./renderer";
import { Server } from "./server";
import { registerShowGraph } from "./show-graph";

let server: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel("torchloupe server", { log: true });
  const output = window.createOutputChannel("torchloupe");
  const answers = new Answers(context.workspaceState);
  const started = (server = new Server(context, log, answers));
  const panel = new Panel(context);
  const devices = new DevicePicker(server, context.workspaceState);
  const renderer = new Renderer(server, panel, devices, answers, output);

  function followActiveEditor(): void {
    // With no active editor the panel may have the focus, and the controls should stay.
    const document = window.activeTextEditor?.document;
    if (!document && window.visibleTextEditors.length > 0) return;
    const isModel = document !== undefined && mayHoldModel(document);
    devices.setVisible(isModel);
    void commands.executeCommand("setContext", "torchloupe.mayHoldModel", isModel);
  }
  followActiveEditor();

  context.subscriptions.push(
    log,
    output,
    server,
    panel,
    devices,
    watchDumps(server, context.workspaceState),
    languages.registerCodeLensProvider({ language: "python" }, new ModelLenses(server)),
    window.onDidChangeActiveTextEditor(followActiveEditor),
    workspace.onDidOpenTextDocument(followActiveEditor),
    workspace.onDidChangeTextDocument(({ document }) => {
      if (document.languageId === "python") followActiveEditor();
    }),
    commands.registerCommand("torchloupe.renderAutogradGraph", (resource, name) =>
      renderer.render(resource, name),
    ),
    commands.registerCommand("torchloupe.changeInputs", () => renderer.changeInputs()),
    registerShowGraph(server, panel),
    registerProfiling(context, server, panel),
    registerComparing(context, server, panel),
    commands.registerCommand("torchloupe.giveInputs", (...lens: unknown[]) =>
      giveInputs(started, answers, lens),
    ),
    commands.registerCommand("torchloupe.selectDevice", () => devices.pick()),
  );
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
