// The monitor's figures: their units, and their history while the page is open.

import type { Metric, Monitor } from "../api/types";
import { bytes, number } from "../ui/format";

const MOST_SAMPLES = 600;
const MOST_KEPT = 2000;

export interface Sample {
  time: number;
  values: Map<string, number>;
}

export const keyOf = ({ group, name, metric }: Metric): string =>
  JSON.stringify([group, name, metric]);

const isShare = (metric: string): boolean => /^(cpu|memory|busy|full)$/.test(metric);

export function textOf({ metric, kind }: Metric, value: number | null | undefined): string {
  if (value == null || Number.isNaN(value)) return "–";
  if (isShare(metric)) return `${number(100 * value, 3)}%`;
  return (
    (metric.endsWith("bytes") ? bytes(value) : number(value, 4)) + (kind === "rate" ? "/s" : "")
  );
}

/** The server has only the latest. Systems and file systems come first, and so are always kept. */
export function extended(history: Sample[], { time, available, metrics = [] }: Monitor): Sample[] {
  if (!available || history.at(-1)?.time === time) return history;
  const sums = metrics
    .filter(isSum)
    .toSorted((a, b) => +!/system$/.test(a.group) - +!/system$/.test(b.group));
  const values = new Map(
    sums.slice(0, MOST_KEPT).map((metric) => [keyOf(metric), metric.value ?? NaN]),
  );
  return [...history.slice(1 - MOST_SAMPLES), { time, values }];
}

/** Not one job's share of a server or file system. */
export const isSum = ({ group, job }: Metric): boolean => !job || group === "job";
