/** Starts the viewer: in the editor's panel, or in a page that holds its own scene. */

import type { Scene, SceneMessage, ViewerMessage } from "./picture";
import { type Place, Viewer } from "./viewer";

interface Editor {
  postMessage(message: ViewerMessage): void;
  getState(): { id: string; place: Place } | undefined;
  setState(state: { id: string; place: Place }): void;
}
declare const acquireVsCodeApi: () => Editor;

function runInPanel(editor: Editor): void {
  let viewer: Viewer | undefined;
  window.addEventListener("message", ({ data }: MessageEvent<SceneMessage>) => {
    const saved = editor.getState();
    const changeInputs = (): void => {
      editor.postMessage("change-inputs");
    };
    viewer?.dispose();
    viewer = new Viewer(data.scene, saved?.id === data.id ? saved.place : firstPlace(data.scene), {
      onMoved: (place) => {
        editor.setState({ id: data.id, place });
      },
      onChangeInputs: data.hasInputs ? changeInputs : undefined,
    });
  });
  editor.postMessage("ready");
}

const firstPlace = (scene: Scene): Place => ({ shown: scene.shown ?? 0 });

const embedded = document.getElementById("scene")?.textContent;
if (embedded) {
  const scene = JSON.parse(embedded) as Scene;
  new Viewer(scene, firstPlace(scene), {});
} else {
  runInPanel(acquireVsCodeApi());
}
