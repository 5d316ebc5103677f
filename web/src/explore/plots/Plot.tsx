// What all plots share: a caption, the states before an answer, and a figure to export.

import type { ComponentChildren } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { api, getArrays, type Parameters } from "../../api/client";
import { useQuery, type Query } from "../../api/query";
import type { Stamped } from "../../api/types";
import { Chart, type ChartProps } from "../../plot/Chart";
import type { Figure } from "../../plot/figure";
import { paintScene } from "../../plot/scene";
import { timeText } from "../../ui/format";
import type { Size } from "../../ui/size";
import { Failure, Loading } from "../../ui/states";
import { theme } from "../../ui/theme";
import { playing } from "../catalog";
import { selectionOf, titleOf, type Subject } from "../subject";
import type { Panel, Placed } from "../view";

export interface PlotProps {
  panel: Placed;
  subject: Subject;
  size: Size;
  change(changes: Partial<Panel>): void;
}

/** By the id of their panel. */
export const figures = new Map<number, Figure>();

/** Asks a route about what the panel shows in the present step. */
export function useStep<T>(props: PlotProps, route: string, more: Parameters): Query<T> {
  const { inStep, step, shape, refresh, listing } = props.subject;
  const urlOf = (at?: number) =>
    api(route, { ...inStep, step: at, select: selectionOf(props.panel, shape), ...more });

  // While playing, the server makes the next step as the page draws this one.
  const ahead = useRef<{ wanted?: string; url?: string; answer?: Promise<T> }>({}).current;
  const goesOn = playing.value && step !== undefined && step < (listing.step ?? 0);
  ahead.wanted = goesOn ? urlOf(step + 1) : undefined;
  const load = useCallback(
    async (url: string, abort: AbortSignal) => {
      const answer = await ((playing.peek() && url === ahead.url && ahead.answer) ||
        getArrays<T>(url, abort));
      ahead.url = ahead.wanted;
      ahead.answer = ahead.url ? getArrays<T>(ahead.url, abort) : undefined;
      ahead.answer?.catch(() => {}); // shown if that step is reached
      return answer;
    },
    [ahead],
  );
  return useQuery<T>(urlOf(step), { load, refresh, paced: true });
}

/** Samples for so many pixels, rounded up so that a small change of size asks for nothing. */
export const samplesFor = (pixels: number): number =>
  Math.min(1408, 128 * Math.ceil((pixels * devicePixelRatio) / 128));

export function captionOf({ listing }: Subject, { step, time }: Stamped): string {
  const { name, units } = listing.step_axis ?? {};
  const moment = time === null ? "" : ` · ${name ?? "time"} ${timeText(time)} ${units ?? ""}`;
  return `step ${step}${moment}`.trim();
}

/** Makes what is costly to draw only for a new answer, setting or theme; not at each request. */
export function useDrawing<T, D>(panel: Placed, answer: T | undefined, make: (answer: T) => D) {
  // eslint-disable-next-line hooks/exhaustive-deps
  return useMemo(() => answer && make(answer), [answer, panel, theme.value]);
}

export function Pending({ error, reload }: { error?: string; reload?(): void }) {
  return (
    <div class="plot-state">{error ? <Failure error={error} retry={reload} /> : <Loading />}</div>
  );
}

interface FrameProps extends Omit<Figure, "title"> {
  panel: Placed;
  query: Query<unknown>;
  children: ComponentChildren;
}

export function PlotFrame({ panel, query, children, ...figure }: FrameProps) {
  useLayoutEffect(() => {
    if (!query.error) figures.set(panel.id, { ...figure, title: titleOf(panel) });
    return () => void figures.delete(panel.id);
  });
  // What is left from an earlier step must not pass for this one.
  if (query.error) return <Pending {...query} />;
  return (
    <div class="plot" aria-busy={query.loading}>
      <div class="caption">
        <span class="clip grow" title={figure.caption}>
          {figure.caption}
        </span>
        {figure.legend?.map(
          ({ label, colour }) =>
            label && (
              <span key={label}>
                <i class="swatch" style={{ background: colour }} />
                {label}
              </span>
            ),
        )}
      </div>
      {children}
    </div>
  );
}

type ChartPlotProps = Omit<ChartProps, "label"> & Pick<FrameProps, "panel" | "query" | "caption">;

export function ChartPlot({ panel, query, caption, ...chart }: ChartPlotProps) {
  const { scene, size } = chart;
  return (
    <PlotFrame
      {...{ panel, query, caption, size }}
      legend={scene.lines}
      paint={(pen) => paintScene(pen, scene, size)}
    >
      <Chart {...chart} label={`${panel.kind} of ${titleOf(panel)}`} />
    </PlotFrame>
  );
}
