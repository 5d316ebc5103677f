import { useMemo } from "preact/hooks";
import type { Values } from "../../api/types";
import type { Reading } from "../../plot/Chart";
import { colourBarMargin, paintColourBar } from "../../plot/colourBar";
import { paintField, type ColourScale } from "../../plot/colours";
import { corners, makeCanvas } from "../../plot/pen";
import type { Scene } from "../../plot/scene";
import { widened, type Range } from "../../plot/ticks";
import { number, numberIn } from "../../ui/format";
import { themed } from "../../ui/theme";
import { zoomTo, type Subject } from "../subject";
import type { Panel } from "../view";
import { areAlike, cellScale, lengthOf, samplesOf, valueRange, type Samples } from "./axes";
import {
  captionOf,
  ChartPlot,
  Pending,
  samplesFor,
  useDrawing,
  useStep,
  type PlotProps,
} from "./Plot";

const MOST_ASPECT = 4;

function colourScale(panel: Panel, answer: Values): ColourScale {
  const { map = "viridis", log = false } = panel;
  let [min, max] = valueRange(panel, [answer.values]);
  if (map === "blue-red" && !log && min < 0 && max > 0 && (panel.min ?? panel.max) === undefined) {
    max = Math.max(max, -min);
    min = -max;
  }
  return { map, min, max, log };
}

function sceneOf(panel: Panel, subject: Subject, answer: Values, image: CanvasRenderingContext2D) {
  const [rows, columns] = [samplesOf(answer, 0, subject), samplesOf(answer, 1, subject)];
  const [x, y] = [cellScale(columns, false), cellScale(rows, rows.pointsDown !== !!panel.flip)];
  const colours = colourScale(panel, answer);
  paintField(image, answer.values, [x.range[1], y.range[1]], [!!x.reversed, !y.reversed], colours);

  const aspect = lengthOf(columns) / lengthOf(rows);
  const isTrue = areAlike(rows, columns) && aspect < MOST_ASPECT && aspect > 1 / MOST_ASPECT;
  const scene: Scene = {
    ...{ x, y, margin: colourBarMargin(colours) },
    aspect: isTrue && !panel.stretch ? aspect : undefined,
    paint(pen, frame) {
      pen.fill(corners(frame), themed("masked"));
      pen.image(image.canvas, frame);
      paintColourBar(pen, frame, colours, answer.units ?? "");
    },
  };
  return { scene, rows, columns };
}

export function FieldPlot(props: PlotProps) {
  const { panel, subject, size, change } = props;
  const samples = `${samplesFor(size.height)},${samplesFor(size.width)}`;
  const query = useStep<Values>(props, "values", { size: samples });
  const image = useMemo(() => makeCanvas(1, 1), []);
  const answer = query.data;
  const drawing = useDrawing(panel, answer, (values) => sceneOf(panel, subject, values, image));
  if (!answer || !drawing) return <Pending {...query} />;
  const { scene, rows, columns } = drawing;
  const range = widened(answer.min, answer.max);

  const read = (x: number, y: number): Reading[] => {
    const cell = (at: number, { places }: Samples) =>
      Math.max(0, Math.min(places.length - 1, Math.floor(at)));
    const [column, row] = [cell(x, columns), cell(y, rows)];
    const value = answer.values[row * columns.places.length + column];
    return [
      [
        subject.title,
        Number.isNaN(value) ? "masked" : `${numberIn(value, range)} ${answer.units ?? ""}`,
      ],
      [columns.name, number(columns.places[column])],
      [rows.name, number(rows.places[row])],
    ];
  };
  const zoom = (x?: Range, y?: Range) => {
    const ranges = subject.shape.map((extent, dimension) => {
      const [{ start, stride }, range] = dimension === rows.dimension ? [rows, y] : [columns, x];
      if (!range || ![rows.dimension, columns.dimension].includes(dimension)) return null;
      return zoomTo(range.map((at) => start + at * stride) as Range, extent);
    });
    change({ zoom: ranges.some(Boolean) ? ranges : undefined });
  };
  const reduced =
    rows.stride * columns.stride > 1 ? ` · 1 in ${rows.stride}×${columns.stride}` : "";
  const caption = captionOf(subject, answer) + reduced;
  return <ChartPlot {...{ panel, query, caption, scene, size, read }} onZoom={zoom} zoomsY />;
}
