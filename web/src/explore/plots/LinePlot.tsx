import type { Numbers, Values } from "../../api/types";
import type { Reading } from "../../plot/Chart";
import { paintBand, type Scene } from "../../plot/scene";
import { extentOf, wholeTicks, type Range } from "../../plot/ticks";
import { numberIn } from "../../ui/format";
import { seriesColour } from "../../ui/theme";
import { zoomTo } from "../subject";
import { positionAmong, samplesOf, valueRange } from "./axes";
import { captionOf, ChartPlot, Pending, samplesFor, useStep, type PlotProps } from "./Plot";

export function LinePlot(props: PlotProps) {
  const { panel, subject, size, change } = props;
  const query = useStep<Values>(props, "values", { size: samplesFor(size.width) });
  const answer = query.data;
  if (!answer) return <Pending {...query} />;

  const samples = samplesOf(answer, 0, subject);
  const rising = (array: Numbers | number[]) => (samples.falling ? array.toReversed() : array);
  const [positions, values] = [rising(samples.places), rising(answer.values)];
  const [low, high] = [rising(answer.low ?? answer.values), rising(answer.high ?? answer.values)];
  const colour = seriesColour(0);
  const ticker = samples.coordinates ? undefined : wholeTicks;
  const scene: Scene = {
    x: { label: samples.label, range: extentOf([positions]), ticker },
    y: { label: answer.units ?? "", range: valueRange(panel, [low, high], 0.05), log: panel.log },
    ...{ positions, lines: [{ colour, values }], grid: true },
    paint: (pen, frame) =>
      answer.low && paintBand(pen, frame, [positions, low, high], `${colour}55`),
  };

  const text = (value?: number) => numberIn(value, scene.y.range);
  const read = (_x: number, _y: number, i: number): Reading[] => [
    [
      subject.title,
      Number.isNaN(values[i]) ? "masked" : `${text(values[i])} ${answer.units ?? ""}`,
    ],
    ...(answer.low ? [["range", `${text(low[i])} to ${text(high[i])}`] as Reading] : []),
    [samples.name, numberIn(positions[i], scene.x.range)],
  ];
  const zoom = (x?: Range) => {
    if (!x) return change({ zoom: undefined });
    const indices = x.map((at) => {
      const position = positionAmong(positions, at);
      const sample = samples.falling ? positions.length - 1 - position : position;
      return samples.start + sample * samples.stride;
    });
    const range: Range = [Math.min(...indices), Math.max(...indices) + 1];
    const ranges = subject.shape.map((extent, dimension) =>
      dimension === samples.dimension ? zoomTo(range, extent) : null,
    );
    change({ zoom: ranges.some(Boolean) ? ranges : undefined });
  };
  const reduced = answer.low ? ` · mean and range of each ${samples.stride}` : "";
  const caption = captionOf(subject, answer) + reduced;
  return <ChartPlot {...{ panel, query, caption, scene, size, read }} onZoom={zoom} />;
}
