/** A code lens on each model class and instance. */

import { CodeLens, type CodeLensProvider, Range, type TextDocument, workspace } from "vscode";
import { mayHoldModel } from "./markers";
import * as protocol from "./protocol";
import type { Server } from "./server";

export class ModelLenses implements CodeLensProvider {
  /** Kept while a half-typed line does not parse, so that the lenses do not flicker. */
  private readonly lastFound = new WeakMap<TextDocument, protocol.Model[]>();

  constructor(private readonly server: Server) {}

  async provideCodeLenses(document: TextDocument): Promise<CodeLens[]> {
    const isWanted = workspace.getConfiguration("torchloupe", document).get<boolean>("codeLens");
    const client = isWanted && mayHoldModel(document) ? await this.server.client() : undefined;
    if (!client?.isRunning()) return [];
    const found = await client.sendRequest(protocol.models, { text: document.getText() });
    const models = found?.models ?? this.lastFound.get(document) ?? [];
    this.lastFound.set(document, models);
    return models.map(
      ({ name, line }) =>
        new CodeLens(new Range(line - 1, 0, line - 1, 0), {
          title: "Render autograd graph",
          command: "torchloupe.renderAutogradGraph",
          arguments: [document.uri, name],
        }),
    );
  }
}
