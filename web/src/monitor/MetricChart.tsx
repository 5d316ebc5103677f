import type { Metric } from "../api/types";
import { Chart, type Reading } from "../plot/Chart";
import type { Scene } from "../plot/scene";
import { extentOf, linearTicks, type Range, type Ticker } from "../plot/ticks";
import { useSize } from "../ui/size";
import { seriesColour, theme } from "../ui/theme";
import { keyOf, textOf, type Sample } from "./metrics";

const MOST_LINES = 6;
const LEAST_SECONDS = 60;

const clock = (time: number) =>
  new Date(time * 1000).toLocaleTimeString(undefined, { hour12: false });

const clockTicks: Ticker = ([from, to], count) => {
  const spacing =
    [10, 15, 30, 60, 120, 300, 600, 1800].find((one) => (to - from) / one <= count) ?? 3600;
  const first = Math.ceil(from / spacing);
  return Array.from(
    { length: Math.floor(to / spacing) - first + 1 },
    (_, i) => (first + i) * spacing,
  ).map((at) => ({ at, text: clock(at) }));
};

/** One metric of the names that now have the most of it. */
export function MetricChart({ metrics: all, history }: { metrics: Metric[]; history: Sample[] }) {
  const [body, size] = useSize();
  void theme.value;
  const metrics = all
    .toSorted((a, b) => (b.value ?? 0) - (a.value ?? 0))
    .slice(0, MOST_LINES)
    .toSorted((a, b) => a.name.localeCompare(b.name));
  const first = metrics[0]!;
  const positions = history.map(({ time }) => time);
  const lines = metrics.map((metric, index) => ({
    label: metric.name,
    colour: seriesColour(index),
    values: history.map(({ values }) => values.get(keyOf(metric)) ?? NaN),
  }));

  const inBytes = first.metric.endsWith("bytes");
  const most = Math.max(inBytes ? 1024 : 0, 1.1 * extentOf(lines.map(({ values }) => values))[1]);
  const unit = inBytes ? 1024 ** Math.floor(Math.log2(most) / 10) : 1;
  const ticker: Ticker = (range, count) =>
    linearTicks(range.map((end) => end / unit) as Range, count).map(({ at }) => ({
      at: at * unit,
      text: textOf(first, at * unit),
    }));
  const now = positions.at(-1) ?? 0;
  const scene: Scene = {
    x: { range: [Math.min(positions[0] ?? 0, now - LEAST_SECONDS), now], ticker: clockTicks },
    y: { range: [0, most], ticker },
    ...{ positions, lines, grid: true, margin: 28 },
  };
  const read = (_x: number, _y: number, i: number): Reading[] => [
    ["time", clock(positions[i] ?? 0)],
    ...lines.map(({ label, values, colour }): Reading => [label, textOf(first, values[i]), colour]),
  ];

  return (
    <section class="panel short" aria-label={first.metric}>
      <header>
        <h2 class="clip grow">{first.metric.replaceAll("_", " ")}</h2>
        {metrics.length === 1 && <strong class="figure">{textOf(first, first.value)}</strong>}
      </header>
      <div class="caption">
        {lines.map(({ label, colour }) => (
          <span key={label} class="clip">
            <i class="swatch" style={{ background: colour }} />
            {label}
          </span>
        ))}
      </div>
      <div ref={body} class="body">
        {size && <Chart {...{ scene, size, read }} label={`history of ${first.metric}`} />}
      </div>
    </section>
  );
}
