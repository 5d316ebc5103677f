// Colour maps, and fields painted with them.

import * as d3 from "d3-scale-chromatic";
import type { Numbers } from "../api/types";
import { makeCanvas } from "./pen";

/** `weir plot` has the same, in src/web/plot/colours.c. Stored views have these names. */
export const MAPS = {
  viridis: d3.interpolateViridis,
  inferno: d3.interpolateInferno,
  cividis: d3.interpolateCividis,
  turbo: d3.interpolateTurbo,
  "blue-red": (t: number) => d3.interpolateRdBu(1 - t),
  gray: (t: number) => `hsl(0 0% ${100 * t}%)`,
};
export type MapName = keyof typeof MAPS;

export interface ColourScale {
  map: MapName;
  min: number;
  max: number;
  log: boolean;
}

const LEVELS = 256;
const ramps = new Map<MapName, { canvas: HTMLCanvasElement; pixels: Uint32Array }>();

/** The map as a column of pixels, with the greatest value at the top. */
export function rampOf(map: MapName): { canvas: HTMLCanvasElement; pixels: Uint32Array } {
  let ramp = ramps.get(map);
  if (!ramp) {
    const context = makeCanvas(1, LEVELS);
    for (let row = 0; row < LEVELS; row++) {
      context.fillStyle = MAPS[map](1 - row / (LEVELS - 1));
      context.fillRect(0, row, 1, 1);
    }
    const pixels = new Uint32Array(context.getImageData(0, 0, 1, LEVELS).data.buffer);
    ramps.set(map, (ramp = { canvas: context.canvas, pixels }));
  }
  return ramp;
}

/** Where a value lies on the scale: 0 at its least and 1 at its greatest. */
export function positionOn({ min, max, log }: ColourScale): (value: number) => number {
  const [low, high] = log ? [Math.log(min), Math.log(max)] : [min, max];
  const factor = 1 / (high - low);
  if (!log) return (value) => (value - low) * factor;
  return (value) => (value > 0 ? (Math.log(value) - low) * factor : NaN);
}

/** A pixel for each value, transparent where it is masked. `flip` reverses columns and rows. */
export function paintField(
  context: CanvasRenderingContext2D,
  values: Numbers,
  [width, height]: [number, number],
  flip: [boolean, boolean],
  scale: ColourScale,
): void {
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const ramp = rampOf(scale.map).pixels;
  const position = positionOn(scale);
  for (let row = 0; row < height; row++) {
    const from = (flip[1] ? height - 1 - row : row) * width;
    for (let column = 0; column < width; column++) {
      const t = position(values[from + (flip[0] ? width - 1 - column : column)]!);
      if (Number.isNaN(t)) continue;
      const level = t <= 0 ? 0 : t >= 1 ? LEVELS - 1 : (t * LEVELS) | 0;
      pixels[row * width + column] = ramp[LEVELS - 1 - level]!;
    }
  }
  if (context.canvas.width !== width || context.canvas.height !== height)
    Object.assign(context.canvas, { width, height });
  context.putImageData(image, 0, 0);
}
