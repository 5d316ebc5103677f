// The coordinates of an answer's samples, and the ranges of its values.

import { bisectLeft } from "d3-array";
import type { Axis, Values } from "../../api/types";
import type { Scale } from "../../plot/scene";
import { extentOf, linearTicks, wholeTicks, widened } from "../../plot/ticks";
import type { Range, Ticker } from "../../plot/ticks";
import { number, withUnits } from "../../ui/format";
import type { Subject } from "../subject";
import type { Panel } from "../view";

export interface Samples extends Axis {
  name: string;
  label: string;
  /** Strictly rising or falling. Coordinates that are neither give way to indices. */
  places: number[];
  falling: boolean;
  /** As depth does. */
  pointsDown: boolean;
}

export function samplesOf(answer: Values, kept: number, subject: Subject): Samples {
  const axis = answer.axes[kept]!;
  const given = Array.from(answer[`axis${kept}`] ?? []);
  const always = (sign: number) => given.every((at, i) => !i || sign * (at - given[i - 1]!) > 0);
  const coordinates = axis.coordinates && (always(1) || always(-1));
  const name = axis.name || subject.dimensions[axis.dimension] || "index";
  const { attributes } = subject.listing.variables.find((other) => other.name === name) ?? {};
  const units = coordinates ? axis.units : null;
  return {
    ...{ ...axis, name, units, coordinates },
    label: withUnits({ name, units }),
    places: coordinates ? given : given.map((_, i) => axis.start + i * axis.stride),
    falling: coordinates && !always(1),
    pointsDown: `${attributes?.positive}`.toLowerCase() === "down",
  };
}

export const lengthOf = ({ places }: Samples): number => Math.abs(places.at(-1)! - places[0]!);

/** Whether lengths along these axes can be compared. */
export function areAlike(...axes: Samples[]): boolean {
  const unit = ({ units, coordinates }: Samples) =>
    coordinates && (/^degree/i.test(units ?? "") ? "degrees" : units);
  return new Set(axes.map(unit)).size === 1;
}

/** An axis on which sample i fills the stretch from i to i + 1. */
export function cellScale(samples: Samples, flipped: boolean): Scale {
  const { places, label, falling } = samples;
  const [first, count] = [places[0]!, places.length];
  const spacing = count > 1 ? (places.at(-1)! - first) / (count - 1) : 1;
  const even = places.every((at, i) => Math.abs((at - first) / spacing - i) < 0.25);

  const round: Ticker = (_, room) => {
    const ends = [first - spacing / 2, first + spacing * (count - 0.5)].sort((a, b) => a - b);
    const ticks = (samples.coordinates ? linearTicks : wholeTicks)(ends as Range, room);
    return ticks.map(({ at, text }) => ({ at: (at - first) / spacing + 0.5, text }));
  };
  const ofSamples: Ticker = (_, room) =>
    wholeTicks([0, count - 1], room).map(({ at }) => ({
      at: at + 0.5,
      text: number(places[at], 4),
    }));
  return {
    label,
    range: [0, count],
    reversed: falling !== flipped,
    ticker: even ? round : ofSamples,
  };
}

/** The position of `value` among rising `places`, going on evenly past their ends. */
export function positionAmong(places: ArrayLike<number>, value: number): number {
  if (places.length < 2) return 0;
  const next = Math.max(1, Math.min(places.length - 1, bisectLeft(places, value)));
  return next - 1 + (value - places[next - 1]!) / (places[next]! - places[next - 1]!);
}

/** The data's range, within the user's bounds. `margin` is a share to add at each free end. */
export function valueRange(panel: Panel, arrays: ArrayLike<number>[], margin = 0): Range {
  const [warp, unwarp] = panel.log ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = extentOf(arrays, panel.log).map(warp) as Range;
  const usable = (bound?: number) =>
    panel.log && bound !== undefined && bound <= 0 ? undefined : bound;
  const min = usable(panel.min) ?? unwarp(low - margin * (high - low));
  const max = usable(panel.max) ?? unwarp(high + margin * (high - low));
  if (min < max) return [min, max];
  const bound = usable(panel.min) ?? max;
  return widened(bound, bound);
}
