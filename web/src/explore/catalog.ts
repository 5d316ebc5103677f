// What the open data sets hold, kept up to date.

import { batch, computed, signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { api } from "../api/client";
import { useLive } from "../api/live";
import { useQuery } from "../api/query";
import type { Listing, Variable } from "../api/types";
import type { Range } from "../plot/ticks";
import { addPanel, fresh, panels, step, type Kind } from "./view";

export interface Entry {
  /** Of the newest step, but with the variables of the chosen one. */
  listing?: Listing;
  error?: string;
  /** Counts the times that the data set has been replaced. */
  epoch: number;
  reload(): void;
}

export const catalog = signal<ReadonlyMap<string, Entry>>(new Map());
export const playing = signal(false);
/** The last step of each panel of images. */
export const imageSteps = signal<ReadonlyMap<number, number>>(new Map());

export function withEntry<K, V>(map: ReadonlyMap<K, V>, key: K, value?: V): ReadonlyMap<K, V> {
  const changed = new Map(map);
  if (value === undefined) changed.delete(key);
  else changed.set(key, value);
  return changed;
}

/** The steps that one can go to. A stream has only its newest. */
function stepsOf(listing: Listing | undefined): Range | undefined {
  if (!listing || listing.kind === "stream" || listing.step === null) return undefined;
  return [listing.first_step, listing.step];
}

/** The step of a data set that is nearest to the chosen one. */
export function stepIn(listing: Listing | undefined): number | undefined {
  const steps = stepsOf(listing);
  return steps && Math.max(steps[0], Math.min(steps[1], step.value ?? Infinity));
}

const plotted = computed(() =>
  panels.value.map(({ data = "" }) => catalog.value.get(data)?.listing),
);

export const isLive = computed(() => plotted.value.some((listing) => listing?.state === "live"));

/** The first and last steps of all the plots. */
export const allSteps = computed((): Range | undefined => {
  const ends = plotted.value.flatMap((listing) => stepsOf(listing) ?? []);
  for (const last of imageSteps.value.values()) ends.push(0, last);
  return ends.length ? [Math.min(...ends), Math.max(...ends)] : undefined;
});

export function usualKind(shape: number[], variable?: Variable, listing?: Listing): Kind {
  if (variable?.type === "string") return "value";
  if (listing?.state === "gone") return "series";
  const long = shape.filter((extent) => extent > 1).length;
  if (long) return long > 1 ? "field" : "line";
  return variable?.constant || (listing?.steps === 1 && listing.state !== "live")
    ? "value"
    : "series";
}

export function plotVariable(data: string, variable: Variable, listing: Listing): void {
  addPanel({ data, var: variable.name, kind: usualKind(variable.shape ?? [], variable, listing) });
}

/** Up to two of the largest variables, and their series if those are quick to make. */
function addFirstPlots(data: string, listing: Listing): void {
  const elements = ({ shape }: Variable) => (shape ?? []).reduce((a, b) => a * b, 1);
  const chosen = listing.variables
    .filter(({ type, name, dimensions }) => type !== "string" && !dimensions?.includes(name))
    .toSorted((a, b) => +a.constant - +b.constant || elements(b) - elements(a))
    .slice(0, 2);
  for (const variable of chosen) plotVariable(data, variable, listing);
  if (listing.state === "gone" || (listing.steps < 2 && listing.state !== "live")) return;
  for (const variable of chosen) {
    const quick = data.endsWith(".weir") || elements(variable) * listing.steps < 5e7;
    if (quick && !variable.constant && elements(variable) > 1)
      addPanel({ data, var: variable.name, kind: "series" });
  }
}

/** Shows nothing, and keeps one entry of the catalog. */
export function Watch({ data, wanted }: { data: string; wanted: string | null }): null {
  const news = useLive("data", data);
  const history = useRef({ version: news?.version, epoch: 0 }).current;
  if (history.version !== undefined && news && news.version !== history.version) history.epoch++;
  history.version = news?.version ?? history.version;
  const { epoch } = history;

  const newest = useQuery<Listing>(api("variables", { data, earlier: 1 }), {
    refresh: JSON.stringify(news),
  });
  const at = playing.value ? undefined : stepIn(newest.data);
  const elsewhere = at !== undefined && at !== newest.data?.step;
  const chosen = useQuery<Listing>(
    elsewhere ? api("variables", { data, step: at, earlier: 1 }) : undefined,
    {
      refresh: epoch,
    },
  );

  const { data: listing, error, reload } = newest;
  const variables = chosen.data?.variables ?? listing?.variables ?? null;
  useLayoutEffect(() => {
    const merged = listing && { ...listing, variables: variables ?? [] };
    catalog.value = withEntry(catalog.value, data, { listing: merged, error, epoch, reload });
  }, [data, listing, variables, error, epoch, reload]);
  useLayoutEffect(() => () => void (catalog.value = withEntry(catalog.value, data)), [data]);

  const isFresh = fresh.value.includes(data);
  useLayoutEffect(() => {
    if (!isFresh || !listing?.variables.length) return;
    batch(() => {
      fresh.value = fresh.value.filter((other) => other !== data);
      const variable = listing.variables.find(({ name }) => name === wanted);
      if (variable) plotVariable(data, variable, listing);
      else addFirstPlots(data, listing);
    });
  }, [data, isFresh, listing, wanted]);
  return null;
}
