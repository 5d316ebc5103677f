// Which dimensions a plot keeps, and where it cuts the others.

import { api } from "../api/client";
import { useQuery } from "../api/query";
import { Select } from "../ui/controls";
import { number } from "../ui/format";
import type { PlotProps } from "./plots/Plot";
import { isSliced, keptBy, sliceAt } from "./subject";

function combinations(items: number[], count: number): number[][] {
  if (!count) return [[]];
  return items.flatMap((item, index) =>
    combinations(items.slice(index + 1), count - 1).map((rest) => [item, ...rest]),
  );
}

function Slider(props: {
  name: string;
  last: number;
  at: number;
  place?: number;
  onMove(at: number): void;
}) {
  const { name, last, at, place = at } = props;
  return (
    <label class="slice">
      <span class="clip">{name}</span>
      <input
        type="range"
        {...{ min: 0, max: last, value: at }}
        onInput={(event) => props.onMove(event.currentTarget.valueAsNumber)}
      />
      <output>{place === at ? at : `${number(place, 5)} [${at}]`}</output>
    </label>
  );
}

export function Slices({ panel, subject, change }: Omit<PlotProps, "size">) {
  const { shape, dimensions, inStep, variable } = subject;
  const kept = keptBy(panel, shape);
  const long = [...shape.keys()].filter((dimension) => shape[dimension]! > 1);
  const cut = isSliced(panel) ? long.filter((dimension) => !kept.includes(dimension)) : [];
  const at = shape.map((_, dimension) => sliceAt(panel, shape, dimension));
  const point = useQuery<{ coordinates: number[] }>(
    cut.length ? api("point", { ...inStep, select: at.join() }) : undefined,
  );
  const blocks = variable?.kind === "local" && panel.kind !== "series" ? variable.blocks : 1;
  if (!cut.length && blocks < 2) return null;

  const planes = combinations(long, kept.length).map(
    (plane) => [plane.join(), plane.map((dimension) => dimensions[dimension]).join(" × ")] as const,
  );
  return (
    <footer>
      {!!cut.length && !!kept.length && (
        <Select
          label="Plotted dimensions"
          value={kept.join()}
          choices={planes}
          onChange={(plane) => change({ dims: plane.split(",").map(Number), zoom: undefined })}
        />
      )}
      {cut.map((dimension) => (
        <Slider
          key={dimension}
          name={dimensions[dimension] ?? ""}
          last={shape[dimension]! - 1}
          at={at[dimension]!}
          place={point.loading ? undefined : point.data?.coordinates[dimension]}
          onMove={(index) => change({ at: at.with(dimension, index) })}
        />
      ))}
      {blocks > 1 && (
        <Slider
          name="block"
          last={blocks - 1}
          at={panel.block ?? 0}
          onMove={(block) => change({ block })}
        />
      )}
    </footer>
  );
}
