// Numbers, times and names, as the page shows them.

import type { Named } from "../api/types";

export function number(value: number | null | undefined, digits = 6): string {
  if (value == null || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e7) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return size >= 1e7 || size < 1e-4 ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

/** With enough digits to tell it from the other values of a range. */
export function numberIn(value: number | undefined, [min, max]: [number, number]): string {
  const shared = Math.log10(Math.max(Math.abs(min), Math.abs(max)) / (max - min)) || 0;
  return number(value, Math.max(6, Math.min(15, Math.ceil(shared) + 4)));
}

/** A simulation's time, with all of its whole part. */
export const timeText = (time: number | undefined): string =>
  number(time, Math.abs(time ?? 0) < 1e7 ? 8 : 15);

export function bytes(value: number): string {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log2(value) / 10)));
  return `${number(value / 1024 ** power, 3)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** Of something that has not ended, until now. */
export function duration(started: number | null, ended: number | null): string {
  if (started === null) return "";
  const seconds = Math.max(0, (ended ?? Date.now() / 1000) - started);
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const moment = (time?: number | null): string => (time ? MOMENT.format(time * 1000) : "");

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function withUnits({ name, units }: Named, otherwise = ""): string {
  return `${name || otherwise}${units ? ` (${units})` : ""}`;
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** Whether every word that was typed stands in one of the texts, in any letter case. */
export function matches(typed: string, ...texts: (string | null | undefined)[]): boolean {
  const all = texts.join("\n").toLowerCase();
  return typed
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}
