// A scene on the screen. uPlot draws its lines, follows the cursor and takes the drag that zooms.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Size } from "../ui/size";
import { canvasPen } from "./pen";
import { layOut, paintBackdrop, type Layout, type Scale, type Scene } from "./scene";
import type { Range } from "./ticks";

/** A row of what is shown beside the cursor. */
export type Reading = [name: string, value: string, colour?: string];

export interface ChartProps {
  scene: Scene;
  size: Size;
  label: string;
  /** `index` is that of the nearest position, if there are lines. */
  read?(x: number, y: number, index: number): Reading[];
  /** Gets the new ranges, or none to show everything. */
  onZoom?(x?: Range, y?: Range): void;
  zoomsY?: boolean;
  onPick?(index: number): void;
}

interface Current extends ChartProps {
  layout: Layout;
}

type Cursor = { left: number; top: number; x: number; y: number; index: number };

function dataOf({ positions, lines, x, y }: Scene): uPlot.AlignedData {
  if (!positions?.length || !lines?.length)
    return [x.range, ...(lines ?? [0]).map(() => [null, null])];
  const drawable = (value: number) => Number.isFinite(value) && (!y.log || value > 0);
  const columns = lines.map(({ values }) => Array.from(values, (v) => (drawable(v) ? v : null)));
  return [Array.from(positions), ...columns];
}

function optionsOf(now: () => Current, onCursor: (cursor?: Cursor) => void): uPlot.Options {
  const { scene, size, onZoom, zoomsY = false } = now();
  const scale = (name: "x" | "y"): uPlot.Scale => ({
    time: false,
    distr: scene[name].log ? 3 : 1,
    dir: scene[name].reversed ? -1 : 1,
    range: () => now().scene[name].range,
  });
  const line = (index: number): uPlot.Series => ({
    stroke: () => now().scene.lines?.[index]?.colour ?? "transparent",
    width: scene.lines?.[index]?.width ?? 1.5,
    points: {
      size: 5,
      show: true,
      fill: () => now().scene.lines?.[index]?.colour ?? "transparent",
      filter: (plot) => dotted(plot.data[index + 1] ?? []),
    },
  });
  const selected = (plot: uPlot) => {
    const { left, top, width, height } = plot.select;
    const range = (from: number, length: number, name: string) =>
      [from, from + length].map((at) => plot.posToVal(at, name)).sort((a, b) => a - b) as Range;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width > 0 && height > 0) now().onZoom?.(range(left, width, "x"), range(top, height, "y"));
  };
  const moved = (plot: uPlot) => {
    const { left = -1, top = -1, idx } = plot.cursor;
    if (left < 0) return onCursor();
    onCursor({
      left,
      top,
      x: plot.posToVal(left, "x"),
      y: plot.posToVal(top, "y"),
      index: idx ?? 0,
    });
  };
  const painted = ({ ctx }: uPlot) => {
    ctx.save();
    ctx.scale(devicePixelRatio, devicePixelRatio);
    paintBackdrop(canvasPen(ctx), now().scene, now().layout);
    ctx.restore();
  };

  return {
    ...size,
    padding: [
      () => now().layout.top,
      () => now().size.width - now().layout.left - now().layout.width,
      () => now().size.height - now().layout.top - now().layout.height,
      () => now().layout.left,
    ],
    legend: { show: false },
    axes: [{ show: false }, { show: false }],
    scales: { x: scale("x"), y: scale("y") },
    series: [{}, ...(scene.lines ?? [0]).map((_, index) => line(index))],
    cursor: {
      y: zoomsY,
      points: { size: 7 },
      drag: { x: !!onZoom, y: zoomsY, setScale: false, dist: 4 },
      bind: { dblclick: () => () => (now().onZoom?.(), null) },
    },
    hooks: { drawClear: [painted], setSelect: [selected], setCursor: [moved] },
  };
}

/** Which points get a dot: all of a few, and otherwise those that no line reaches. */
function dotted(values: ArrayLike<number | null | undefined>): number[] {
  const alone = (i: number) => values[i - 1] == null && values[i + 1] == null;
  return Array.from(values, (_, i) => i).filter(
    (i) => values[i] != null && (values.length <= 30 || alone(i)),
  );
}

function scaled({ range: [min, max] }: Scale, factor: number): Range {
  const margin = ((max - min) * (1 - factor)) / 2;
  return [min + margin, max - margin];
}

export function Chart(props: ChartProps) {
  const { scene, size, onZoom } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [cursor, setCursor] = useState<Cursor>();
  const layout = layOut(scene, size);
  const current = useRef({ ...props, layout });
  current.current = { ...props, layout };

  const form = [scene.lines?.length, scene.y.log, scene.x.reversed, scene.y.reversed].join();
  useLayoutEffect(() => {
    const now = () => current.current;
    const made = new uPlot(optionsOf(now, setCursor), dataOf(now().scene), holder.current!);
    made.over.addEventListener("click", () => now().onPick?.(made.cursor.idx ?? 0));
    plot.current = made;
    return () => made.destroy();
  }, [form]);

  useLayoutEffect(() => {
    plot.current?.setData(dataOf(scene));
    plot.current?.redraw(false, true);
  }, [scene]);
  useLayoutEffect(() => plot.current?.setSize(size), [size]);

  const zoomByKey = (event: KeyboardEvent) => {
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.ctrlKey || event.metaKey) return;
    if (factor) onZoom?.(scaled(scene.x, factor), scaled(scene.y, factor));
    if (event.key === "0") onZoom?.();
  };
  const readings = cursor && props.read?.(cursor.x, cursor.y, cursor.index);

  return (
    <div class="chart" role="img" aria-label={props.label} tabIndex={0} onKeyDown={zoomByKey}>
      <div ref={holder} />
      {cursor && !!readings?.length && (
        <Readout
          readings={readings}
          left={layout.left + cursor.left}
          top={layout.top + cursor.top}
          size={size}
        />
      )}
    </div>
  );
}

function Readout(props: { readings: Reading[]; left: number; top: number; size: Size }) {
  const { left, top, size } = props;
  const shift = (past: boolean) => (past ? "calc(-100% - 12px)" : "12px");
  const translate = `${shift(left > size.width / 2)} ${shift(top > size.height / 2)}`;
  return (
    <dl class="readout" style={{ left: `${left}px`, top: `${top}px`, translate }}>
      {props.readings.map(([name, value, colour]) => (
        <>
          <dt>
            {colour && <i class="swatch" style={{ background: colour }} />}
            {name}
          </dt>
          <dd>{value}</dd>
        </>
      ))}
    </dl>
  );
}
