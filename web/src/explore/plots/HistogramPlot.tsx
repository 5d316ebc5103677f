import type { Histogram } from "../../api/types";
import type { Reading } from "../../plot/Chart";
import { corners } from "../../plot/pen";
import type { Scene } from "../../plot/scene";
import { extentOf, wholeTicks, type Range } from "../../plot/ticks";
import { number, numberIn, withUnits } from "../../ui/format";
import { seriesColour } from "../../ui/theme";
import { positionAmong } from "./axes";
import { captionOf, ChartPlot, Pending, useStep, type PlotProps } from "./Plot";

export function HistogramPlot(props: PlotProps) {
  const { panel, subject, size, change } = props;
  const { bins, min, max, log } = panel;
  const query = useStep<Histogram>(props, "histogram", { bins, min, max });
  const answer = query.data;
  if (!answer) return <Pending {...query} />;

  const { counts, edges } = answer;
  const most = Math.max(1, ...counts);
  const scene: Scene = {
    x: { label: withUnits(answer, subject.title), range: extentOf([edges]) },
    y: log
      ? { label: "count", range: [0.5, most * 2], log }
      : { label: "count", range: [0, most * 1.05], ticker: wholeTicks },
    grid: true,
    paint(pen, frame) {
      const colour = seriesColour(0);
      const gap = frame.width / counts.length > 4 ? 1 : 0;
      counts.forEach((count, bin) => {
        const [left, top] = [frame.x(edges[bin]!), frame.y(count)];
        const width = frame.x(edges[bin + 1]!) - left - gap;
        if (count)
          pen.fill(corners({ left, top, width, height: frame.top + frame.height - top }), colour);
      });
    },
  };

  const read = (x: number): Reading[] => {
    const bin = Math.max(0, Math.min(counts.length - 1, Math.floor(positionAmong(edges, x))));
    return [
      ["count", number(counts[bin], 15)],
      ["from", numberIn(edges[bin], scene.x.range)],
      ["to", numberIn(edges[bin + 1], scene.x.range)],
    ];
  };
  const zoom = (x?: Range) => change({ min: x?.[0], max: x?.[1] });
  const left = (["masked", "below", "above"] as const).filter((name) => answer[name] > 0);
  const caption = [
    captionOf(subject, answer),
    ...left.map((name) => `${answer[name].toLocaleString()} ${name}`),
  ].join(" · ");
  return <ChartPlot {...{ panel, query, caption, scene, size, read }} onZoom={zoom} />;
}
