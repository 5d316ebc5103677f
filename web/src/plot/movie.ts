// Records figures side by side, with the browser's own video encoder. Each frame is given its
// time, so the movie has every step however slowly they came.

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
import { canvasPen, makeCanvas } from "./pen";

/** Pixels for each of the page, to keep the text sharp. */
const SCALE = 1.5;

export interface Movie {
  addFrame(figures: Figure[]): Promise<void>;
  finish(): Promise<{ blob: Blob; ending: string }>;
}

export async function startMovie(
  first: Figure[],
  mostColumns: number,
  frameRate: number,
): Promise<Movie> {
  const columns = Math.min(mostColumns, first.length);
  const cell = (side: "width" | "height") =>
    4 * Math.ceil(Math.max(...first.map((figure) => sizeOf(figure)[side])) / 4);
  const [across, down] = [cell("width"), cell("height")];
  const [width, height] = [
    SCALE * across * columns,
    SCALE * down * Math.ceil(first.length / columns),
  ];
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
    addFrame(figures) {
      context.fillStyle = themed("surface");
      context.fillRect(0, 0, width, height);
      figures.forEach((figure, index) => {
        const [x, y] = [(index % columns) * across, Math.floor(index / columns) * down];
        pen.shifted(x, y, () => paintFigure(pen, figure));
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
