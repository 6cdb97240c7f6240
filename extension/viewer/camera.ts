/** Pan, zoom and fit. */

import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Layout, Rectangle } from "./layout";

export interface View {
  x: number;
  y: number;
  scale: number;
}

const MARGIN = 16;
const SMALLEST_READABLE_SCALE = 0.62;
const OPENING_SCALE = 0.9;
const LARGEST_FIT = 1.25;

export class Camera {
  private readonly behaviour = zoom<SVGSVGElement, unknown>().scaleExtent([0.002, 4]);

  constructor(
    private readonly canvas: SVGSVGElement,
    stage: SVGGElement,
    onMoved: (view: View) => void,
  ) {
    this.behaviour
      .on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
        stage.setAttribute("transform", transform.toString());
      })
      .on("end", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
        onMoved({ x: transform.x, y: transform.y, scale: transform.k });
      });
    select(canvas).call(this.behaviour);
  }

  /** Shows a graph whole if it can be read that way, and else its top. */
  open({ bounds, boxes }: Layout): void {
    const top = boxes.reduce((a, b) => (b.y < a.y - 1 ? b : a), boxes[0] ?? bounds);
    if (this.scaleToFit(bounds) >= SMALLEST_READABLE_SCALE) {
      this.fit(bounds);
      return;
    }
    const visible = (this.canvas.clientWidth - 2 * MARGIN) / OPENING_SCALE;
    const slack = bounds.width - visible;
    const centred = top.x + top.width / 2 - visible / 2 - bounds.x;
    const left = bounds.x + (slack < 0 ? slack / 2 : Math.min(Math.max(centred, 0), slack));
    this.moveTo({
      x: MARGIN - left * OPENING_SCALE,
      y: MARGIN - bounds.y * OPENING_SCALE,
      scale: OPENING_SCALE,
    });
  }

  fit(bounds: Rectangle): void {
    const scale = this.scaleToFit(bounds);
    this.moveTo({
      x: this.canvas.clientWidth / 2 - (bounds.x + bounds.width / 2) * scale,
      y: this.canvas.clientHeight / 2 - (bounds.y + bounds.height / 2) * scale,
      scale,
    });
  }

  moveTo({ x, y, scale }: View): void {
    this.behaviour.transform(select(this.canvas), zoomIdentity.translate(x, y).scale(scale));
  }

  zoomBy(factor: number): void {
    this.behaviour.scaleBy(select(this.canvas), factor);
  }

  panBy(x: number, y: number): void {
    const { k } = zoomTransform(this.canvas);
    this.behaviour.translateBy(select(this.canvas), x / k, y / k);
  }

  private scaleToFit({ width, height }: Rectangle): number {
    const room = (length: number): number => Math.max(length - 2 * MARGIN, 1);
    const { clientWidth, clientHeight } = this.canvas;
    return Math.min(room(clientWidth) / width, room(clientHeight) / height, LARGEST_FIT);
  }
}
