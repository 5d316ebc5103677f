// A plot with its title and legend, as a file or as a frame of a movie.

import type { Size } from "../ui/size";
import { themed } from "../ui/theme";
import { canvasPen, corners, makeCanvas, svgPen, type Pen } from "./pen";
import { GUTTER, type Line } from "./scene";

export interface Figure {
  title: string;
  caption: string;
  legend?: Line[];
  /** The file that it shows, if it is an image. */
  path?: string;
  size: Size;
  paint(pen: Pen): void;
}

const HEAD = 44;
const SIDE = 12;

export function sizeOf({ size }: Figure): Size {
  return { width: size.width + 2 * SIDE, height: size.height + HEAD + SIDE };
}

export function paintFigure(pen: Pen, figure: Figure): void {
  const { width, height } = sizeOf(figure);
  pen.fill(corners({ left: 0, top: 0, width, height }), themed("surface"));
  pen.text(figure.title, SIDE, 17, { colour: themed("text"), size: 13, bold: true });
  pen.text(figure.caption, SIDE, 34, { colour: themed("muted") });
  let right = width - SIDE;
  for (const { label, colour } of figure.legend?.toReversed() ?? []) {
    if (!label) continue;
    right -= label.length * GUTTER.letter + 28;
    pen.fill(corners({ left: right + 10, top: 33, width: 12, height: 3 }), colour);
    pen.text(label, right + 27, 34, { colour: themed("muted") });
  }
  pen.shifted(SIDE, HEAD, () => figure.paint(pen));
}

export function toSvg(figure: Figure): Blob {
  const { width, height } = sizeOf(figure);
  const pen = svgPen(width, height);
  paintFigure(pen, figure);
  return new Blob([pen.finish()], { type: "image/svg+xml" });
}

export function toPng(figure: Figure): Promise<Blob> {
  const { width, height } = sizeOf(figure);
  const context = makeCanvas(2 * width, 2 * height);
  context.scale(2, 2);
  paintFigure(canvasPen(context), figure);
  return new Promise((resolve, reject) =>
    context.canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error("No PNG was made.")))),
  );
}
