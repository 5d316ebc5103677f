// All that a plot shows. Chart puts it on the screen, and paintScene() into an export.

import type { Size } from "../ui/size";
import { themed } from "../ui/theme";
import type { Box, Pen, Point } from "./pen";
import { linearTicks, logTicks, type Range, type Tick, type Ticker } from "./ticks";

export interface Scale {
  label?: string;
  range: Range;
  log?: boolean;
  reversed?: boolean;
  ticker?: Ticker;
}

export interface Line {
  /** A line with none is left out of the legend. */
  label?: string;
  colour: string;
  values: ArrayLike<number>;
  width?: number;
}

/** Where the plot's area lies, and where values fall in it. */
export interface Frame extends Box {
  x(value: number): number;
  y(value: number): number;
}

export interface Scene {
  x: Scale;
  y: Scale;
  /** Ascending, and shared by the lines. */
  positions?: ArrayLike<number>;
  lines?: Line[];
  grid?: boolean;
  /** Of the plot's area: its width over its height. Without one it fills the room. */
  aspect?: number;
  /** Room on the right for what `paint` puts there. */
  margin?: number;
  /** Draws beneath the lines. */
  paint?(pen: Pen, frame: Frame): void;
}

export const GUTTER = { top: 10, ticks: 22, label: 18, letter: 6.6 };

const [X_SPACING, Y_SPACING] = [76, 38];

export function ticksOf(scale: Scale, pixels: number, spacing: number): Tick[] {
  const ticker = scale.ticker ?? (scale.log ? logTicks : linearTicks);
  return ticker(scale.range, Math.max(3, Math.floor(pixels / spacing)));
}

function mapping({ range, log, reversed }: Scale, from: number, to: number) {
  const warp = log ? Math.log : (value: number) => value;
  const [low, high] = (reversed ? range.toReversed() : range).map(warp) as Range;
  return (value: number) => from + ((warp(value) - low) / (high - low)) * (to - from);
}

export interface Layout extends Frame {
  xTicks: Tick[];
  yTicks: Tick[];
  /** The width of the y axis's numbers. */
  numbers: number;
}

/** Every nth tick, so that their numbers neither touch nor pass `edge`. */
function thinned(ticks: Tick[], place: (value: number) => number, edge: number): Tick[] {
  const [first, second] = ticks;
  if (!first || !second) return ticks;
  const width = (1 + Math.max(...ticks.map(({ text }) => text.length))) * GUTTER.letter;
  const nth = Math.ceil(width / Math.abs(place(second.at) - place(first.at)));
  return ticks.filter(
    ({ at, text }, i) => i % nth === 0 && place(at) + (text.length * GUTTER.letter) / 2 <= edge,
  );
}

export function layOut(scene: Scene, size: Size): Layout {
  const below = GUTTER.ticks + (scene.x.label ? GUTTER.label : 0);
  let height = Math.max(20, size.height - GUTTER.top - below);
  const longest = Math.max(
    4,
    ...ticksOf(scene.y, height, Y_SPACING).map(({ text }) => text.length),
  );
  const numbers = Math.ceil(longest * GUTTER.letter) + 10;
  const before = numbers + (scene.y.label ? GUTTER.label : 0);
  let width = Math.max(20, size.width - before - (scene.margin ?? 18));
  let [left, top] = [before, GUTTER.top];
  if (scene.aspect) {
    const fitted = Math.min(width, height * scene.aspect);
    left += Math.round((width - fitted) / 2);
    top += Math.round((height - fitted / scene.aspect) / 2);
    [width, height] = [Math.round(fitted), Math.round(fitted / scene.aspect)];
  }
  const x = mapping(scene.x, left, left + width);
  return {
    ...{ left, top, width, height, numbers, x },
    y: mapping(scene.y, top + height, top),
    xTicks: thinned(ticksOf(scene.x, width, X_SPACING), x, size.width),
    yTicks: ticksOf(scene.y, height, Y_SPACING),
  };
}

/** Everything but the lines. */
export function paintBackdrop(pen: Pen, scene: Scene, layout: Layout): void {
  const { left, top, width, height } = layout;
  const [right, bottom] = [left + width, top + height];
  const [colour, grid, edge] = [themed("muted"), themed("grid"), themed("strong-border")];
  const stroke = (x0: number, y0: number, x1: number, y1: number, ink: string) =>
    pen.line([[x0, y0] as Point, [x1, y1] as Point], ink);
  const crisp = (pixel: number) => Math.floor(pixel) + 0.5;

  for (const { at, text } of layout.xTicks) {
    const x = crisp(layout.x(at));
    if (scene.grid) stroke(x, top, x, bottom, grid);
    stroke(x, bottom, x, bottom + 4, edge);
    pen.text(text, x, bottom + 13, { colour, align: "middle" });
  }
  for (const { at, text } of layout.yTicks) {
    const y = crisp(layout.y(at));
    stroke(left - 4, y, scene.grid ? right : left, y, scene.grid ? grid : edge);
    pen.text(text, left - 7, y, { colour, align: "end" });
  }
  if (scene.grid) stroke(left, crisp(bottom), right, crisp(bottom), edge);
  if (scene.x.label)
    pen.text(scene.x.label, left + width / 2, bottom + 30, { colour, align: "middle" });
  if (scene.y.label) {
    const style = { colour, align: "middle", upright: true } as const;
    pen.text(scene.y.label, left - layout.numbers - 8, top + height / 2, style);
  }
  scene.paint?.(pen, layout);
}

/** The unbroken stretches of points that can be drawn. */
function stretches(
  frame: Frame,
  positions: ArrayLike<number>,
  ...lines: ArrayLike<number>[]
): Point[][][] {
  const found: Point[][][] = [];
  let current: Point[][] | undefined;
  for (let i = 0; i < positions.length; i++) {
    const points = lines.map((values): Point => [frame.x(positions[i]!), frame.y(values[i]!)]);
    if (points.some(([, y]) => !Number.isFinite(y))) {
      current = undefined;
      continue;
    }
    if (!current) found.push((current = lines.map(() => [])));
    points.forEach((point, line) => current?.[line]?.push(point));
  }
  return found;
}

/** Shades what lies between two lines. */
export function paintBand(
  pen: Pen,
  frame: Frame,
  [positions, low, high]: [ArrayLike<number>, ArrayLike<number>, ArrayLike<number>],
  colour: string,
): void {
  pen.clipped(frame, () => {
    for (const [lower = [], upper = []] of stretches(frame, positions, low, high))
      pen.fill([...lower, ...upper.reverse()], colour);
  });
}

export function paintScene(pen: Pen, scene: Scene, size: Size): void {
  const layout = layOut(scene, size);
  paintBackdrop(pen, scene, layout);
  pen.clipped(layout, () => {
    for (const { values, colour, width = 1.5 } of scene.lines ?? []) {
      for (const [points = []] of stretches(layout, scene.positions ?? [], values)) {
        if (points.length > 1) pen.line(points, colour, width);
        else pen.line([...points, ...points], colour, 5);
      }
    }
  });
}
