/** The "Show graph" command. */

import { basename } from "node:path";
import { commands, type Disposable, Position, Uri, window, workspace } from "vscode";
import { showError } from "./failures";
import type { Panel } from "./panel";
import * as protocol from "./protocol";
import type { Server } from "./server";

export function registerShowGraph(server: Server, panel: Panel): Disposable {
  return commands.registerCommand("torchloupe.showGraph", (resource) =>
    showGraph(server, panel, resource),
  );
}

async function showGraph(server: Server, panel: Panel, resource: unknown): Promise<void> {
  const editor = window.activeTextEditor;
  const document =
    resource instanceof Uri ? await workspace.openTextDocument(resource) : editor?.document;
  if (!document) {
    void showError("Open a graph dump, then run this command again.");
    return;
  }
  const client = await server.clientForCommand();
  if (!client) return;

  const title = basename(document.fileName);
  const cursor = editor?.document === document ? editor.selection.active : new Position(0, 0);
  const scene = await client.sendRequest(protocol.scene, {
    uri: await server.send(client, document),
    title,
    position: client.code2ProtocolConverter.asPosition(cursor),
  });
  if (scene) {
    panel.show(scene);
  } else {
    const advice =
      document.languageId === "python"
        ? 'For a model, run "Render autograd graph".'
        : "Open a dump as text, a log or Markdown, or paste one into a new file.";
    void showError(`${title} holds no graph that torchloupe can read. ${advice}`);
  }
}
