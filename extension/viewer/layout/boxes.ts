/** The footprint of a closed box: its body, and an outlet for each shape that leaves it. */

import {
  type Face,
  type Faces,
  LINE_HEIGHT,
  type Ruler,
  shapeWord,
  type Word,
} from "../drawing/faces";
import { signalOf } from "../model/levels";
import type { Axes, BoxPiece } from "./pieces";

const STEM = 4;
const BETWEEN_OUTLETS = 12;
const STUB = { height: 17, padding: 16 };

export function boxPiece(item: number, leaving: string[], faces: Faces, axes: Axes): BoxPiece {
  const face = faces.box(item);
  if (faces.holdsItsType(item)) {
    const piece = plain("box", item, face);
    for (const type of leaving) piece.outlets.set(signalOf(item, type), 0);
    return piece;
  }
  // A result that nothing uses still shows its shape.
  const types = leaving.length > 0 ? leaving : faces.ownTypes(item);
  const sizes = types.map((type) => {
    const width = faces.ruler.width([shapeWord(type)]);
    return type
      ? axes.extent({ width: width + (axes.isSideways ? 6 : 0), height: LINE_HEIGHT - 1 })
      : [0, 0];
  });
  const spread = sizes.reduce(
    (sum, [across = 0]) => sum + across + BETWEEN_OUTLETS,
    -BETWEEN_OUTLETS,
  );
  const labelLength = Math.max(0, ...sizes.map(([, along = 0]) => along));
  const [faceAcross, bodyLength] = axes.extent(face);
  // Each outlet must start on the body.
  const ends = ((sizes[0]?.[0] ?? 0) + (sizes.at(-1)?.[0] ?? 0)) / 2;
  const bodyAcross = Math.max(faceAcross, 2 * Math.ceil((spread - ends) / 2) + 20);
  const across = Math.max(bodyAcross, 2 * Math.ceil(spread / 2));
  const length = bodyLength + (labelLength && STEM + labelLength);
  const body = axes.size([bodyAcross, bodyLength]);
  const piece: BoxPiece = {
    ...plain("box", item, face),
    ...axes.size([across, length]),
    body: { ...axes.corner([across / 2, 0], body, length), ...body },
  };
  let at = (across - spread) / 2;
  types.forEach((type, index) => {
    const [room = 0, own = 0] = sizes[index] ?? [];
    const middle = Math.round(at + room / 2);
    at += room + BETWEEN_OUTLETS;
    piece.outlets.set(signalOf(item, type), middle - across / 2);
    if (labelLength === 0) return;
    const point = (along: number): { x: number; y: number } =>
      axes.position([middle, along], length);
    piece.labels.push({
      word: shapeWord(type),
      middle: point(length - own / 2),
      stem: [point(bodyLength), point(length - own)],
    });
  });
  return piece;
}

/** Stands for the far end of an edge that is not drawn. */
export function stubPiece(item: number, text: string, ruler: Ruler): BoxPiece {
  const words: Word[] = [{ text, style: "detail" }];
  const width = 2 * Math.ceil(ruler.width(words) / 2) + STUB.padding;
  return plain("stub", item, { lines: [words], width, height: STUB.height });
}

function plain(type: BoxPiece["type"], item: number, face: Face): BoxPiece {
  const size = { width: face.width, height: face.height };
  const ports = { inlets: new Map<string, number>(), outlets: new Map<string, number>() };
  return { type, item, face, ...size, ...ports, body: { x: 0, y: 0, ...size }, labels: [] };
}
