/** The "Render autograd graph" command: asks for what the file does not say, runs, and shows. */

import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import {
  CancellationTokenSource,
  type OutputChannel,
  ProgressLocation,
  type TextDocument,
  Uri,
  window,
  workspace,
} from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { type Answers, askArguments, askInputs, askToRunScript } from "./answers";
import type { DevicePicker } from "./device-picker";
import { type Actions, requireTrust, showError, showFailure } from "./failures";
import { modelPython } from "./interpreter";
import { mayHoldModel } from "./markers";
import type { Panel } from "./panel";
import * as protocol from "./protocol";
import type { Server } from "./server";

interface Target {
  document: TextDocument;
  name?: string;
}

const titleOf = ({ document, name }: Target): string => name ?? basename(document.fileName);

export class Renderer {
  private running?: CancellationTokenSource;

  constructor(
    private readonly server: Server,
    private readonly panel: Panel,
    private readonly devices: DevicePicker,
    private readonly answers: Answers,
    private readonly output: OutputChannel,
  ) {}

  async render(resource: unknown, name: unknown): Promise<void> {
    const target = await this.target(resource, name);
    if (target) await this.renderTarget(target);
  }

  async changeInputs(): Promise<void> {
    const target = await this.target(undefined, undefined);
    if (target) await this.changeInputsOf(target);
  }

  private async target(resource: unknown, name: unknown): Promise<Target | undefined> {
    if (!requireTrust()) return undefined;
    const editor = window.activeTextEditor;
    const document =
      resource instanceof Uri ? await workspace.openTextDocument(resource) : editor?.document;
    if (!document || !(document.languageId === "python" || mayHoldModel(document))) {
      void showError("Open the Python file that holds your model, then run this command again.");
      return undefined;
    }
    const client = await this.server.clientForCommand();
    if (!client) return undefined;
    if (typeof name === "string") return { document, name };

    const found = await client.sendRequest(protocol.models, { text: document.getText() });
    const cursor = editor?.document === document ? editor.selection.active.line + 1 : 0;
    const atCursor = found?.models.find(
      ({ line, lastLine }) => line <= cursor && cursor <= lastLine,
    );
    return { document, name: atCursor?.name ?? found?.main ?? undefined };
  }

  private async renderTarget(target: Target): Promise<void> {
    const client = await this.server.clientForCommand();
    const result = client && (await this.capture(client, target));
    if (result?.scene) this.panel.show(result.scene, () => void this.changeInputsOf(target));
    if (result?.failure) await this.resolve(result.failure, target);
  }

  /** Asks for what is missing and runs again, or else reports the failure. */
  private async resolve(failure: protocol.Failure, target: Target): Promise<void> {
    const { document, name } = target;
    const answer = this.answers.get(document, name);
    switch (failure.cause) {
      case "several-models": {
        const picked = await window.showQuickPick(failure.choices, {
          title: "Render which model?",
        });
        if (picked) await this.renderTarget({ document, name: picked });
        return;
      }
      case "needs-script": {
        const choice = await askToRunScript(basename(document.fileName));
        if (choice === "type") await this.changeInputsOf(target);
        if (choice !== "run") return;
        await this.answers.update(document, name, { mayRunScript: true });
        await this.renderTarget(target);
        return;
      }
      case "needs-inputs":
      case "bad-input": {
        const inputs = await askInputs(titleOf(target), failure.message, answer.inputs);
        if (inputs !== undefined) await this.answers.update(document, name, { inputs });
        if (inputs !== undefined) await this.renderTarget(target);
        return;
      }
      case "needs-arguments":
      case "bad-arguments":
        await this.changeArgumentsOf(target, failure.message);
        return;
    }
    const actions: Actions = {};
    if (["model-failed", "crashed"].includes(failure.cause)) {
      actions["Change inputs"] = () => this.changeInputsOf(target);
      if (answer.arguments) actions["Change arguments"] = () => this.changeArgumentsOf(target, "");
      actions["Show output"] = () => {
        this.output.show(true);
      };
    }
    void showFailure(failure, actions);
  }

  private async changeInputsOf(target: Target): Promise<void> {
    const { document, name } = target;
    const answer = this.answers.get(document, name);
    const reason = "Leave this empty to take the inputs from the file.";
    const inputs = await askInputs(titleOf(target), reason, answer.inputs);
    if (inputs === undefined) return;
    await this.answers.update(document, name, { inputs, overridesFile: inputs.trim() !== "" });
    if (answer.arguments) await this.changeArgumentsOf(target, "");
    else await this.renderTarget(target);
  }

  private async changeArgumentsOf(target: Target, reason: string): Promise<void> {
    const { document, name } = target;
    const earlier = this.answers.get(document, name).arguments;
    const given = await askArguments(titleOf(target), reason, earlier);
    if (given === undefined) return;
    await this.answers.update(document, name, { arguments: given.trim() || undefined });
    await this.renderTarget(target);
  }

  /** Undefined when the user cancels it, or starts another. */
  private async capture(
    client: LanguageClient,
    target: Target,
  ): Promise<protocol.Capture | undefined> {
    this.running?.cancel();
    const cancellation = (this.running = new CancellationTokenSource());
    const params = await this.params(target);
    const title = `Rendering ${titleOf(target)}`;
    this.output.clear();
    return window.withProgress(
      { location: ProgressLocation.Notification, title, cancellable: true },
      async (progress, token) => {
        token.onCancellationRequested(() => {
          cancellation.cancel();
        });
        const events = client.onProgress(protocol.captureEvent, params.run, ({ stage, output }) => {
          if (stage) progress.report({ message: stage });
          if (output) this.output.append(output);
        });
        try {
          return await client.sendRequest(protocol.capture, params, cancellation.token);
        } catch (error) {
          if (!cancellation.token.isCancellationRequested) {
            void showError(`The server did not finish the run (${String(error)}). Run it again.`);
          }
          return undefined;
        } finally {
          events.dispose();
        }
      },
    );
  }

  private async params({ document, name }: Target): Promise<protocol.CaptureParams> {
    const answer = this.answers.get(document, name);
    const folder = workspace.getWorkspaceFolder(document.uri) ?? workspace.workspaceFolders?.[0];
    return {
      run: randomUUID(),
      python: await modelPython(document.uri),
      path: document.fileName,
      text: document.getText(),
      cwd: folder?.uri.fsPath ?? (document.isUntitled ? homedir() : dirname(document.fileName)),
      device: this.devices.device,
      name,
      arguments: answer.arguments,
      inputs: answer.inputs,
      mayRunScript: answer.mayRunScript,
      preferFileInputs: !answer.overridesFile,
    };
  }
}
