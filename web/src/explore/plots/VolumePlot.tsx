import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Values } from "../../api/types";
import { isosurface } from "../../plot/isosurface";
import type { Pen } from "../../plot/pen";
import { Stage, type Surface } from "../../plot/stage";
import { widened } from "../../plot/ticks";
import { counted, number } from "../../ui/format";
import { seriesColour } from "../../ui/theme";
import type { Subject } from "../subject";
import { areAlike, lengthOf, samplesOf } from "./axes";
import { captionOf, Pending, PlotFrame, useDrawing, useStep, type PlotProps } from "./Plot";

const SLIDER_HEIGHT = 30;
const SAMPLES = 96;

function surfaceOf(answer: Values, subject: Subject, level: number): Surface {
  const axes = [2, 1, 0].map((kept) => samplesOf(answer, kept, subject));
  const alike = areAlike(...axes);
  const lengths = axes.map((axis) => (alike ? lengthOf(axis) : axis.places.length * axis.stride));
  // No side is so short that the surface would look flat.
  const sides = lengths.map((length) => 1.3 * Math.max(0.35, length / Math.max(...lengths)));
  const places = axes.map(({ places, falling, pointsDown }, axis) => {
    const side = sides[axis]! * (falling !== pointsDown ? -1 : 1);
    const share = (at: number, i: number) =>
      alike ? (at - places[0]!) / (places.at(-1)! - places[0]!) : i / (places.length - 1);
    return places.map((at, i) => (share(at, i) - 0.5) * side);
  });
  const triangles = isosurface(answer.values, places as [number[], number[], number[]], level);
  return { ...triangles, sides, names: axes.map(({ name }) => name), colour: seriesColour(0) };
}

function makeStage({ panel, change }: PlotProps): Stage {
  try {
    return new Stage(panel.eye, (eye) => change({ eye }));
  } catch {
    throw new Error("An isosurface needs WebGL 2, which this browser does not offer. Slices work.");
  }
}

function Volume(props: PlotProps & { surface: Surface; stage: Stage }) {
  const { stage, surface, size } = props;
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => stage.attach(holder.current!), [stage]);
  useLayoutEffect(() => stage.show(surface, size), [stage, surface, size]);
  const label = `isosurface of ${props.subject.title}`;
  return <div ref={holder} class="stage" role="img" aria-label={label} />;
}

export default function VolumePlot(props: PlotProps) {
  const { panel, subject, change } = props;
  const query = useStep<Values>(props, "values", { size: SAMPLES });
  const [stage] = useState(() => makeStage(props));
  useLayoutEffect(() => () => stage.end(), [stage]);
  const answer = query.data;
  const [min, max] = widened(answer?.min ?? null, answer?.max ?? null);
  const level = panel.level ?? Number(((min + max) / 2).toPrecision(4));
  const surface = useDrawing(panel, answer, (values) => surfaceOf(values, subject, level));

  const size = useMemo(
    () => ({ ...props.size, height: props.size.height - SLIDER_HEIGHT }),
    [props.size],
  );
  if (!answer || !surface) return <Pending {...query} />;

  const paint = (pen: Pen) => pen.image(stage.canvas, { left: 0, top: 0, ...size });
  const levelText = `${number(level, 4)} ${answer.units ?? ""}`.trim();
  const triangles = counted(surface.indices.length / 3, "triangle");
  const caption = `${captionOf(subject, answer)} · ${triangles} at ${levelText}`;
  return (
    <PlotFrame {...{ panel, query, size, paint, caption }}>
      <Volume {...props} {...{ stage, surface, size }} />
      <label class="slice">
        <span>Level</span>
        <input
          type="range"
          {...{ min, max, step: (max - min) / 200, value: level }}
          onInput={(event) => change({ level: event.currentTarget.valueAsNumber })}
        />
        <output>{levelText}</output>
      </label>
    </PlotFrame>
  );
}
