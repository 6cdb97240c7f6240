/** Measures boxes, and draws a laid-out picture as SVG. */

import { html, svg } from "./elements";
import type { Layout, Rectangle, Size } from "./layout";
import type { Box, Picture } from "./picture";

const FONT_SIZE = 12;
const LINE_HEIGHT = 15;
const PADDING = { x: 9, y: 4 };

export const kindClass = (kind: string): string => `kind-${kind.replaceAll(" ", "-")}`;

export function measure(boxes: Box[], fontFamily: string): Size[] {
  const context = html("canvas").getContext("2d");
  if (context) context.font = `600 ${FONT_SIZE}px ${fontFamily}`;
  const width = (text: string): number =>
    context?.measureText(text).width ?? text.length * FONT_SIZE;
  return boxes.map((box) => ({
    width: Math.ceil(Math.max(...[box.title, ...box.lines].map(width))) + 2 * PADDING.x,
    height: (1 + box.lines.length) * LINE_HEIGHT + 2 * PADDING.y,
  }));
}

export function draw(picture: Picture, layout: Layout): SVGGElement {
  const groups = picture.groups.flatMap((group, index) => {
    const area = layout.groups.get(index);
    return area ? [drawGroup(group.title, area)] : [];
  });
  const boxes = picture.boxes.flatMap((box, index) => {
    const area = layout.boxes[index];
    return area ? [drawBox(box, area)] : [];
  });
  const edges = layout.edges.map((d) => svg("path", { class: "edge", d }));
  return svg("g", { "font-size": FONT_SIZE }, [arrowhead(), ...groups, ...edges, ...boxes]);
}

function arrowhead(): SVGMarkerElement {
  const size = { markerWidth: 7, markerHeight: 6, refX: 6.5, refY: 3 };
  return svg(
    "marker",
    { id: "arrowhead", orient: "auto", markerUnits: "userSpaceOnUse", ...size },
    [svg("path", { d: "M0,0L7,3L0,6z" })],
  );
}

function drawGroup(title: string, area: Rectangle): SVGGElement {
  return svg("g", { class: "group" }, [
    svg("rect", { ...area, rx: 6 }),
    svg("text", { x: area.x + 8, y: area.y + 15 }, [title]),
  ]);
}

function drawBox(box: Box, { x, y, width, height }: Rectangle): SVGGElement {
  const line = (text: string, index: number): SVGTextElement =>
    svg(
      "text",
      {
        class: index ? "detail" : "title",
        x: width / 2,
        y: PADDING.y + (index + 0.5) * LINE_HEIGHT,
      },
      [text],
    );
  return svg("g", { class: `node ${kindClass(box.kind)}`, transform: `translate(${x},${y})` }, [
    svg("title", {}, [box.tooltip]),
    svg("rect", { width, height, rx: 5 }),
    ...[box.title, ...box.lines].map(line),
  ]);
}
