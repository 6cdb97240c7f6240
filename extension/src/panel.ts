/** The one panel in which every graph is shown. */

import { randomUUID } from "node:crypto";
import {
  type Disposable,
  type ExtensionContext,
  Uri,
  ViewColumn,
  type Webview,
  type WebviewPanel,
  window,
} from "vscode";
import type { Scene, SceneMessage } from "../viewer/picture";

export class Panel implements Disposable {
  private readonly viewerFolder: Uri;
  private panel?: WebviewPanel;
  private message?: SceneMessage;
  private onChangeInputs?: () => void;

  constructor(context: ExtensionContext) {
    this.viewerFolder = Uri.joinPath(context.extensionUri, "server/torchloupe/export/viewer");
  }

  show(scene: Scene, onChangeInputs?: () => void): void {
    this.message = { id: randomUUID(), scene, hasInputs: onChangeInputs !== undefined };
    this.onChangeInputs = onChangeInputs;
    if (this.panel) {
      this.panel.reveal(undefined, true);
      void this.panel.webview.postMessage(this.message);
    }
    this.panel ??= this.create();
    this.panel.title = `Graph: ${scene.title}`;
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private create(): WebviewPanel {
    const panel = window.createWebviewPanel(
      "torchloupe.graph",
      "Graph",
      { viewColumn: ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, localResourceRoots: [this.viewerFolder] },
    );
    // The page is loaded anew each time it is revealed, and then asks for the scene again.
    panel.webview.onDidReceiveMessage((message: unknown) => {
      if (message === "ready") void panel.webview.postMessage(this.message);
      if (message === "change-inputs") this.onChangeInputs?.();
    });
    panel.onDidDispose(() => {
      this.panel = this.message = this.onChangeInputs = undefined;
    });
    panel.webview.html = this.page(panel.webview);
    return panel;
  }

  private page(webview: Webview): string {
    const file = (name: string): string =>
      webview.asWebviewUri(Uri.joinPath(this.viewerFolder, name)).toString();
    const nonce = randomUUID();
    const policy = [
      "default-src 'none'",
      `style-src ${webview.cspSource}`,
      `script-src 'nonce-${nonce}' 'wasm-unsafe-eval'`,
      "worker-src blob:",
    ];
    return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<link rel="stylesheet" href="${file("viewer.css")}">
</head>
<body><script nonce="${nonce}" src="${file("viewer.js")}"></script></body>
</html>`;
  }
}
