// Where an axis has its marks, and what they say.

import { ticks } from "d3-array";
import { number } from "../ui/format";

export type Range = [number, number];

export interface Tick {
  at: number;
  text: string;
}

/** Marks between two values, for an axis with room for about `count`. */
export type Ticker = (range: Range, count: number) => Tick[];

const named = (at: number): Tick => ({ at, text: number(at, 12) });

export const linearTicks: Ticker = ([min, max], count) => ticks(min, max, count).map(named);

export const wholeTicks: Ticker = (range, count) =>
  linearTicks(range, count).filter(({ at }) => Number.isInteger(at));

export const logTicks: Ticker = ([min, max], count) => {
  const powers = wholeTicks([Math.log10(min), Math.log10(max)], count);
  if (powers.length < 2) return linearTicks([min, max], count);
  return powers.map(({ at }) => named(Number(`1e${at}`)));
};

/** A range with some extent, even for one value or none. */
export function widened(min: number | null, max: number | null, log = false): Range {
  if (min === null || max === null || !Number.isFinite(max - min)) return log ? [1, 10] : [0, 1];
  if (max - min > Math.abs(max) * 1e-13) return [min, max];
  const margin = Math.abs(min) / 10 || 0.5;
  return [min - margin, min + margin];
}

/** The least and greatest of the finite values, or with `log` of the positive ones. */
export function extentOf(arrays: ArrayLike<number>[], log = false): Range {
  let [min, max] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (let i = 0; i < values.length; i++) {
      const value = values[i]!;
      if (!Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < min) min = value;
      if (value > max) max = value;
    }
  }
  return widened(min, max, log);
}
