// The variable or expression of a panel, and the part of it that is shown.

import { api, getArrays, type Parameters } from "../api/client";
import { useQuery } from "../api/query";
import type { Listing, Values, Variable } from "../api/types";
import type { Range } from "../plot/ticks";
import { catalog, stepIn } from "./catalog";
import type { Kind, Panel } from "./view";

export interface Subject {
  title: string;
  listing: Listing;
  variable?: Variable;
  shape: number[];
  dimensions: string[];
  /** What names it to the server: over all steps, and in one. */
  source: Parameters;
  inStep: Parameters;
  step?: number;
  /** Change when the answers for that step, or for all steps, are out of date. */
  refresh: string;
  growth: string;
}

export const titleOf = (panel: Panel): string => panel.var ?? panel.expr ?? panel.pattern ?? "";

export function useSubject(panel: Panel): { subject?: Subject; error?: string } {
  const { listing, error, epoch } = catalog.value.get(panel.data ?? "") ?? {};
  const variable = listing?.variables.find(({ name }) => name === panel.var);
  const source = { data: panel.data, var: panel.var, expr: panel.expr, block: panel.block };
  const inStep = { ...source, earlier: 1 };
  const own = stepIn(listing);
  // An expression over several data sets ends with the shortest, and any of them may grow.
  const ends = panel.expr?.includes(":")
    ? [...catalog.value.values()].map((entry) => entry.listing?.steps)
    : undefined;

  // The listing has no shape for an expression, a block or a variable of other steps.
  const listed = variable && variable.kind !== "local";
  const probing = listing && listing.state !== "gone" && !listed;
  const probe = useQuery<Values>(
    probing ? api("values", { ...inStep, size: 2, step: panel.expr ? null : own }) : undefined,
    { load: getArrays, refresh: `${epoch} ${ends}` },
  );
  const step = own && ends && probe.data ? Math.min(own, probe.data.step) : own;
  const shape = probe.data?.full_shape ?? (probing ? undefined : (variable?.shape ?? []));
  if (!listing || (!shape && panel.kind !== "series")) return { error: error ?? probe.error };

  const like = variable ?? listing.variables.find((other) => `${other.shape}` === `${shape}`);
  const growth = `${epoch} ${listing.steps} ${listing.step} ${ends}`;
  const subject = {
    ...{ title: titleOf(panel), listing, variable, source, inStep, step, growth },
    shape: shape ?? [],
    dimensions: (shape ?? []).map((_, index) => like?.dimensions?.[index] || `dim ${index}`),
    refresh: step === undefined ? growth : `${epoch}`,
  };
  return { subject };
}

const KEPT: Partial<Record<Kind, number>> = { line: 1, field: 2, volume: 3, value: 0 };

export const isSliced = ({ kind }: Panel): boolean => kind in KEPT;

export function kindsOf({ shape, variable, listing }: Subject): Kind[] {
  if (variable?.type === "string") return ["value"];
  if (listing.state === "gone") return ["series"];
  if (!shape.length) return ["series", "value"];
  const long = Math.max(1, shape.filter((extent) => extent > 1).length);
  const spatial = (["field", "volume", "line"] as const).filter((kind) => KEPT[kind]! <= long);
  return [...spatial, "histogram", "series"];
}

/** The plotted dimensions: by default the last ones that have more than one element. */
export function keptBy(panel: Panel, shape: number[]): number[] {
  const count = KEPT[panel.kind] ?? shape.length;
  if (panel.dims?.length === count && panel.dims.every((at) => at < shape.length))
    return panel.dims;
  const ranked = [...shape.keys()].sort((a, b) => +(shape[b]! > 1) - +(shape[a]! > 1) || b - a);
  return ranked.slice(0, count).sort((a, b) => a - b);
}

export function sliceAt(panel: Panel, shape: number[], dimension: number): number {
  const extent = shape[dimension] ?? 1;
  return Math.min(extent - 1, panel.at?.[dimension] ?? Math.floor(extent / 2));
}

/** The server's `select` for what the panel shows; none for all of it. */
export function selectionOf(panel: Panel, shape: number[]): string | undefined {
  if (!isSliced(panel) || !shape.length) return undefined;
  const kept = keptBy(panel, shape);
  const item = (_: number, dimension: number) =>
    kept.includes(dimension)
      ? (panel.zoom?.[dimension]?.join(":") ?? ":")
      : sliceAt(panel, shape, dimension);
  return shape.map(item).join(",");
}

/** The whole indices that cover a range, two at least; null if they are all that there is. */
export function zoomTo([from, to]: Range, extent: number): Range | null {
  const first = Math.max(0, Math.min(extent - 2, Math.floor(from)));
  const end = Math.min(extent, Math.max(first + 2, Math.ceil(to)));
  return first === 0 && end === extent ? null : [first, end];
}
