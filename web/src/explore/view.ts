// What the Explore page shows. Links and saved layouts hold it, so its fields may only be added to.

import { batch, signal } from "@preact/signals";
import { MAPS, type MapName } from "../plot/colours";
import type { Range } from "../plot/ticks";
import { link } from "../shell/route";

export const KINDS = ["field", "volume", "line", "histogram", "value", "series", "images"] as const;
export type Kind = (typeof KINDS)[number];

export interface Panel {
  kind: Kind;
  data?: string;
  var?: string;
  expr?: string;
  block?: number;
  /** Of images: their run, and their path with # for each number. */
  run?: string;
  pattern?: string;
  /** The dimensions that are plotted. */
  dims?: number[];
  /** By dimension: the index at which it is sliced, and the indices that are zoomed to. */
  at?: (number | null)[];
  zoom?: (Range | null)[];
  /** The steps that a series is zoomed to. */
  steps?: Range;
  min?: number;
  max?: number;
  log?: boolean;
  map?: MapName;
  flip?: boolean;
  stretch?: boolean;
  byStep?: boolean;
  bins?: number;
  level?: number;
  eye?: number[];
  wide?: boolean;
}

export interface View {
  format: 1;
  datasets: string[];
  runs: string[];
  panels: Panel[];
  /** None follows the newest. */
  step?: number;
  columns: number;
  /** Data sets that get their first plots once their variables are known. */
  fresh?: string[];
}

export type Placed = Panel & { id: number };

export const datasets = signal<string[]>([]);
export const runs = signal<string[]>([]);
export const panels = signal<Placed[]>([]);
export const step = signal<number | undefined>(undefined);
export const columns = signal(2);
export const fresh = signal<string[]>([]);

let lastId = 0;

const including = (list: string[], ...more: (string | undefined)[]) => [
  ...new Set([...list, ...more.filter((item) => item !== undefined)]),
];

export function openDataset(data: string): void {
  datasets.value = including(datasets.value, data);
}

export function closeDataset(data: string): void {
  batch(() => {
    datasets.value = datasets.value.filter((other) => other !== data);
    panels.value = panels.value.filter((panel) => panel.data !== data);
  });
}

export function addPanel(panel: Panel): void {
  batch(() => {
    if (panel.data) openDataset(panel.data);
    runs.value = including(runs.value, panel.run);
    panels.value = [...panels.value, { ...panel, id: ++lastId }];
  });
}

export function changePanel(id: number, changes: Partial<Panel>): void {
  panels.value = panels.value.map((panel) => (panel.id === id ? { ...panel, ...changes } : panel));
}

export function removePanel(id: number): void {
  panels.value = panels.value.filter((panel) => panel.id !== id);
}

export function movePanel(id: number, to: number): void {
  const moved = panels.value.filter((panel) => panel.id === id);
  const others = panels.value.filter((panel) => panel.id !== id);
  panels.value = others.toSpliced(Math.max(0, to), 0, ...moved);
}

export function currentView(): View {
  return {
    format: 1,
    datasets: datasets.value,
    runs: runs.value,
    panels: panels.value.map((panel) => ({ ...panel, id: undefined })),
    step: step.value,
    columns: columns.value,
    fresh: fresh.value.length ? fresh.value : undefined,
  };
}

export function viewLink(view: Partial<View>): string {
  return link("explore", { view: JSON.stringify({ format: 1, ...view }) });
}

export const datasetLink = (data: string, variable?: string, at?: number): string =>
  link("explore", { data, var: variable, step: at });

/** Throws if it is a view that this version can neither show nor replace without loss. */
export function refuseLater(given: unknown): void {
  const format = (given as Partial<View> | null)?.format;
  if (typeof format === "number" && format > 1)
    throw new Error(`This view is of format ${format}, from a later version of Weir.`);
}

/** Throws if it is no view. It may come from a link that was cut short or edited. */
export function showView(given: unknown): void {
  const view = given as Partial<View> | null;
  refuseLater(view);
  if (view?.format !== 1) throw new Error("This view is damaged.");
  const texts = (list: unknown) =>
    Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
  batch(() => {
    datasets.value = including(texts(view.datasets));
    runs.value = including(texts(view.runs));
    fresh.value = texts(view.fresh);
    step.value = Number.isInteger(view.step) ? view.step : undefined;
    columns.value = [1, 2, 3].find((count) => count === view.columns) ?? 2;
    panels.value = [];
    for (const panel of Array.isArray(view.panels) ? view.panels : []) {
      if (!KINDS.includes(panel?.kind)) continue;
      addPanel({
        ...panel,
        map: panel.map && Object.hasOwn(MAPS, panel.map) ? panel.map : undefined,
      });
    }
  });
}
