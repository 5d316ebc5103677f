import { themed } from "../ui/theme";
import { positionOn, rampOf, type ColourScale } from "./colours";
import type { Box, Pen } from "./pen";
import { GUTTER, ticksOf } from "./scene";

/** It changes only for long numbers, so that a field keeps its size in a movie. */
export function colourBarMargin({ min, max, log }: ColourScale): number {
  const ticks = ticksOf({ range: [min, max], log }, 300, 34);
  return 42 + Math.ceil(Math.max(7, ...ticks.map(({ text }) => text.length)) * GUTTER.letter);
}

/** To the right of `area`. */
export function paintColourBar(pen: Pen, area: Box, scale: ColourScale, units: string): void {
  const bar = { ...area, left: area.left + area.width + 12, width: 10 };
  const [colour, position] = [themed("muted"), positionOn(scale)];
  const ticks = ticksOf({ range: [scale.min, scale.max], log: scale.log }, bar.height, 34);
  pen.image(rampOf(scale.map).canvas, bar);
  for (const { at, text } of ticks)
    pen.text(text, bar.left + 15, bar.top + bar.height * (1 - position(at)), { colour });
  const numbers = Math.max(3, ...ticks.map(({ text }) => text.length)) * GUTTER.letter;
  const style = { colour, align: "middle", upright: true } as const;
  if (units) pen.text(units, bar.left + 26 + numbers, bar.top + bar.height / 2, style);
}
