/** The toolbar, the canvas and the legend around one scene. */

import { Camera, type View } from "./camera";
import { draw, kindClass, measure } from "./drawing";
import { button, html, svg } from "./elements";
import { type Layout, layOut } from "./layout";
import type { Picture, Scene } from "./picture";

export interface Place {
  shown: number;
  view?: View;
}

export interface Host {
  onMoved?: (place: Place) => void;
  onChangeInputs?: () => void;
}

const MOST_BOXES_DRAWN_UNASKED = 5000;
const ZOOM_STEP = 1.3;
const ZOOM_KEYS: Record<string, number> = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };
const PAN_KEYS: Record<string, [number, number]> = {
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
};

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export class Viewer {
  private readonly stage = svg("g");
  private readonly canvas = svg("svg", { class: "canvas", tabindex: 0 }, [this.stage]);
  private readonly notice = html("div", { class: "notice", role: "status" });
  private readonly footer = html("footer");
  private readonly camera: Camera;
  private layout?: Layout;
  private work = new AbortController();

  constructor(
    private readonly scene: Scene,
    private place: Place,
    private readonly host: Host,
  ) {
    this.camera = new Camera(this.canvas, this.stage, (view) => {
      this.place = { ...this.place, view };
      host.onMoved?.(this.place);
    });
    this.canvas.addEventListener("keydown", (event) => {
      this.onKey(event);
    });
    const main = html("main", {}, [this.canvas, this.notice]);
    document.body.replaceChildren(this.toolbar(), main, this.footer);
    this.show();
  }

  dispose(): void {
    this.work.abort();
  }

  private toolbar(): HTMLElement {
    const { title, caption, pictures } = this.scene;
    const { onChangeInputs } = this.host;
    return html("header", {}, [
      html("h1", { title }, [title]),
      ...(pictures.length > 1 ? [this.picker()] : []),
      html("span", { class: "caption", title: caption }, [caption]),
      ...(onChangeInputs ? [button("Inputs…", "Change the model's inputs", onChangeInputs)] : []),
      button("−", "Zoom out (-)", () => {
        this.camera.zoomBy(1 / ZOOM_STEP);
      }),
      button("+", "Zoom in (+)", () => {
        this.camera.zoomBy(ZOOM_STEP);
      }),
      button("Fit", "Fit the whole graph (0)", () => {
        this.fit();
      }),
    ]);
  }

  private picker(): HTMLSelectElement {
    const options = this.scene.pictures.map((picture) => html("option", {}, [picture.name]));
    const picker = html("select", { "aria-label": "Graph" }, options);
    picker.selectedIndex = this.place.shown;
    picker.addEventListener("change", () => {
      this.place = { shown: picker.selectedIndex };
      this.show();
    });
    return picker;
  }

  private fit(): void {
    if (this.layout) this.camera.fit(this.layout.bounds);
  }

  private onKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [zoom, pan] = [ZOOM_KEYS[event.key], PAN_KEYS[event.key]];
    if (zoom) this.camera.zoomBy(zoom);
    else if (pan) this.camera.panBy(...pan);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  private show(): void {
    const picture = this.scene.pictures[this.place.shown];
    if (!picture) return;
    this.work.abort();
    this.layout = undefined;
    this.stage.replaceChildren();
    this.describe(picture);
    const nodes = counted(picture.boxes.length, "node");
    if (picture.boxes.length === 0) {
      this.notice.replaceChildren("This graph has no nodes.");
    } else if (picture.boxes.length > MOST_BOXES_DRAWN_UNASKED) {
      this.notice.replaceChildren(
        `This graph has ${nodes}. Laying it out can take minutes.`,
        button("Draw it", "Draw it", () => void this.draw(picture)),
      );
    } else {
      void this.draw(picture);
    }
  }

  private describe({ name, boxes, edges, has_inferred }: Picture): void {
    const size = `${counted(boxes.length, "node")}, ${counted(edges.length, "edge")}`;
    const kinds = [...new Set(boxes.map((box) => box.kind))].sort();
    const legend = kinds.map((kind) => html("span", { class: `key ${kindClass(kind)}` }, [kind]));
    if (has_inferred) legend.push(html("span", {}, ["~ inferred shape"]));
    this.footer.replaceChildren(...legend, html("span", { class: "size" }, [size]));
    this.canvas.setAttribute("aria-label", `${name}: ${size}`);
  }

  private async draw(picture: Picture): Promise<void> {
    const { signal } = (this.work = new AbortController());
    this.notice.replaceChildren(`Laying out ${counted(picture.boxes.length, "node")}…`);
    try {
      const sizes = measure(picture.boxes, getComputedStyle(this.canvas).fontFamily);
      this.layout = await layOut(picture, sizes, signal);
    } catch (error) {
      if (signal.aborted) return;
      const advice =
        "Render a smaller part of it, or save it with `torchloupe render -o graph.gv`.";
      this.notice.replaceChildren(`This graph could not be laid out (${String(error)}). ${advice}`);
      return;
    }
    this.stage.replaceChildren(draw(picture, this.layout));
    this.notice.replaceChildren();
    if (this.place.view) this.camera.moveTo(this.place.view);
    else this.camera.open(this.layout);
    requestAnimationFrame(() => performance.mark("graph-drawn"));
  }
}
