/** What the viewer draws. server/torchloupe/export/picture.py makes it. */

export interface Box {
  kind: string;
  title: string;
  lines: string[];
  tooltip: string;
  group: number | null;
}

export interface Group {
  title: string;
  parent: number | null;
}

export interface Picture {
  name: string;
  boxes: Box[];
  edges: [tail: number, head: number][];
  groups: Group[];
  has_inferred: boolean;
}

export interface Scene {
  title: string;
  caption: string;
  pictures: Picture[];
  /** The picture to open with. */
  shown?: number;
}

/** From the editor to the viewer. A captured model has inputs that can be changed. */
export interface SceneMessage {
  /** Tells a new scene from the one that was on screen before the panel was hidden. */
  id: string;
  scene: Scene;
  hasInputs: boolean;
}

/** From the viewer to the editor. */
export type ViewerMessage = "ready" | "change-inputs";
