import { useEffect } from "preact/hooks";
import { api, getArrays } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Series } from "../../api/types";
import type { Reading } from "../../plot/Chart";
import { paintBand, type Frame, type Line, type Scene } from "../../plot/scene";
import type { Pen } from "../../plot/pen";
import { extentOf, wholeTicks, type Range } from "../../plot/ticks";
import { counted, number, numberIn, timeText, withUnits } from "../../ui/format";
import { seriesColour, themed } from "../../ui/theme";
import { zoomTo } from "../subject";
import { step } from "../view";
import { positionAmong, valueRange } from "./axes";
import { ChartPlot, Pending, samplesFor, type PlotProps } from "./Plot";

function linesOf({ min, max, mean }: Series): Line[] {
  if (min.every((value, i) => Object.is(value, max[i])))
    return [{ colour: seriesColour(0), values: min, width: 2 }];
  return [
    { label: "max", colour: seriesColour(1), values: max },
    { label: "mean", colour: seriesColour(0), values: mean },
    { label: "min", colour: seriesColour(5), values: min },
  ].filter(({ values }) => values.some(Number.isFinite));
}

/** The value at a position between two of `values`. */
function valueAt(values: ArrayLike<number>, position: number): number {
  const before = Math.max(0, Math.min(values.length - 2, Math.floor(position)));
  const [from = 0, to = from] = [values[before], values[before + 1]];
  return from + (to - from) * (position - before);
}

export function SeriesPlot({ panel, subject, size, change }: PlotProps) {
  const more = { steps: panel.steps?.join(":"), size: samplesFor(size.width) };
  const query = useQuery<Series>(api("series", { ...subject.source, ...more }), {
    load: getArrays,
    refresh: subject.growth,
  });
  const { data: series, reload } = query;
  useEffect(() => {
    if (series && !series.complete) reload();
  }, [series, reload]);
  if (!series) return <Pending {...query} />;

  const rises = series.time.every((time, i) => time > (series.time[i - 1] ?? -Infinity));
  const byTime = rises && !panel.byStep;
  const positions = byTime ? series.time : series.step;
  const timeName = series.step_axis?.name ?? "time";
  const lines = linesOf(series);

  const paint = (pen: Pen, frame: Frame) => {
    if (lines.length > 1)
      paintBand(pen, frame, [positions, series.min, series.max], `${seriesColour(0)}16`);
    if (subject.step === undefined || step.value === undefined) return;
    const x = frame.x(valueAt(positions, positionAmong(series.step, subject.step)));
    const ends = [frame.top, frame.top + frame.height];
    if (x >= frame.left && x <= frame.left + frame.width)
      pen.line(
        ends.map((y) => [x, y]),
        themed("muted"),
      );
  };
  const range = valueRange(panel, [series.min, series.max], 0.05);
  const scene: Scene = {
    x: {
      label: byTime
        ? withUnits({ name: timeName, units: series.step_axis?.units ?? null })
        : "step",
      range: extentOf([positions]),
      ticker: byTime ? undefined : wholeTicks,
    },
    y: { label: series.units ?? "", range, log: panel.log },
    ...{ positions, lines, paint, grid: true },
  };

  const read = (_x: number, _y: number, i: number): Reading[] => [
    ...lines.map(({ label, values, colour }): Reading => [
      label ?? subject.title,
      numberIn(values[i], range),
      colour,
    ]),
    ["step", number(series.step[i], 15)],
    ...(rises ? [[timeName, timeText(series.time[i])] as Reading] : []),
  ];
  const zoom = (x?: Range) => {
    const [from, to] = x?.map((at) => valueAt(series.step, positionAmong(positions, at))) ?? [];
    const end = (subject.listing.step ?? subject.listing.steps - 1) + 1;
    change({ steps: (x && zoomTo([from!, to! + 1], end)) ?? undefined });
  };
  const pick = (i: number) => subject.step !== undefined && (step.value = series.step[i]);

  const caption = [
    series.stride > 1 ? `${series.stride} steps a point` : counted(positions.length, "step"),
    ...(series.complete ? [] : ["still reading"]),
  ].join(" · ");
  return (
    <ChartPlot {...{ panel, query, caption, scene, size, read }} onZoom={zoom} onPick={pick} />
  );
}
