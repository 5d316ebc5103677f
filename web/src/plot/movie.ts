// Records figures side by side, and notes below them, with the browser's own video encoder. Each
// frame is given its time, so the movie has every step however slowly they came.

import {
  BufferTarget,
  CanvasSource,
  getFirstEncodableVideoCodec,
  Mp4OutputFormat,
  Output,
  Quality,
  WebMOutputFormat,
} from "mediabunny";
import { themed } from "../ui/theme";
import { paintFigure, sizeOf, type Figure } from "./figure";
import { canvasPen, corners, fontOf, makeCanvas } from "./pen";
import { laySubtitles, type Subtitle } from "./subtitles";

/** Pixels for each of the page, to keep the text sharp. */
const SCALE = 1.5;
/** Encoders need even sizes, so the line and margin are multiples of 4. */
const NOTES = { size: 14, line: 20, margin: 12 };

export interface Movie {
  addFrame(figures: Figure[], step: number): Promise<void>;
  finish(): Promise<{ blob: Blob; ending: string }>;
}

export async function startMovie(
  first: Figure[],
  mostColumns: number,
  frameRate: number,
  notes: Subtitle[],
): Promise<Movie> {
  const columns = Math.min(mostColumns, first.length);
  const cell = (side: "width" | "height") =>
    4 * Math.ceil(Math.max(...first.map((figure) => sizeOf(figure)[side])) / 4);
  const [across, down] = [cell("width"), cell("height")];
  const [right, bottom] = [across * columns, down * Math.ceil(first.length / columns)];
  const ruler = Object.assign(makeCanvas(1, 1), { font: fontOf(NOTES.size) });
  const fits = (line: string) => ruler.measureText(line).width <= right - 2 * NOTES.margin;
  const { rows, linesAt } = laySubtitles(notes, frameRate, fits);
  const band = rows && rows * NOTES.line + 2 * NOTES.margin;
  const [width, height] = [SCALE * right, SCALE * (bottom + band)];
  const context = makeCanvas(width, height);
  context.scale(SCALE, SCALE);
  const pen = canvasPen(context);

  const quality = new Quality("very-high");
  const codec = await getFirstEncodableVideoCodec(["avc", "vp8", "vp9"], {
    width,
    height,
    quality,
  });
  if (!codec) throw new Error("This browser has no video encoder for a movie of this size.");
  const format = codec === "avc" ? new Mp4OutputFormat() : new WebMOutputFormat();
  const output = new Output({ format, target: new BufferTarget() });
  const source = new CanvasSource(context.canvas, { codec, quality });
  output.addVideoTrack(source, { frameRate });
  await output.start();
  let frames = 0;

  return {
    addFrame(figures, step) {
      context.fillStyle = themed("surface");
      context.fillRect(0, 0, width, height);
      figures.forEach((figure, index) => {
        const [x, y] = [(index % columns) * across, Math.floor(index / columns) * down];
        pen.shifted(x, y, () => paintFigure(pen, figure));
      });
      pen.fill(corners({ left: 0, top: bottom, width: right, height: band }), themed("hover"));
      linesAt(step).forEach((line, row) => {
        const y = bottom + NOTES.margin + (row + 0.5) * NOTES.line;
        pen.text(line, NOTES.margin, y, { colour: themed("text"), size: NOTES.size });
      });
      return source.add(frames++ / frameRate, 1 / frameRate);
    },
    async finish() {
      await output.finalize();
      return {
        blob: new Blob([output.target.buffer!], { type: format.mimeType }),
        ending: format.fileExtension,
      };
    },
  };
}
