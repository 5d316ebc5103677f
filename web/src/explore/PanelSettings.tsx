import { SlidersHorizontal } from "lucide-preact";
import { api, getArrays } from "../api/client";
import type { Series } from "../api/types";
import { MAPS, type MapName } from "../plot/colours";
import { extentOf } from "../plot/ticks";
import { useAction } from "../ui/action";
import { Button, Check, Field, NumberInput } from "../ui/controls";
import { Popover } from "../ui/Popover";
import { Failure } from "../ui/states";
import type { PlotProps } from "./plots/Plot";

type Props = Omit<PlotProps, "size">;

function gradientOf(map: MapName): string {
  const stops = Array.from({ length: 9 }, (_, i) => MAPS[map](i / 8));
  return `linear-gradient(to right, ${stops.join()})`;
}

function ColourMaps({ panel, change }: Props) {
  return (
    <div class="maps" role="group" aria-label="Colour map">
      {(Object.keys(MAPS) as MapName[]).map((map) => (
        <button
          key={map}
          aria-pressed={map === (panel.map ?? "viridis")}
          onClick={() => change({ map })}
        >
          <i style={{ background: gradientOf(map) }} />
          {map}
        </button>
      ))}
    </div>
  );
}

function Bounds({ panel, subject, change }: Props) {
  const { run, busy, error } = useAction();
  const fitAllSteps = async () => {
    let series;
    do series = await getArrays<Series>(api("series", subject.source));
    while (!series.complete);
    // In a histogram it is the counts that are on a logarithmic scale.
    const [min, max] = extentOf([series.min, series.max], panel.log && panel.kind !== "histogram");
    change({ min, max });
  };
  return (
    <>
      <div class="row">
        <Field label="From">
          <NumberInput value={panel.min} placeholder="least" onChange={(min) => change({ min })} />
        </Field>
        <Field label="To">
          <NumberInput
            value={panel.max}
            placeholder="greatest"
            onChange={(max) => change({ max })}
          />
        </Field>
      </div>
      <div class="row">
        <Button onClick={() => change({ min: undefined, max: undefined })}>Fit each step</Button>
        <Button busy={busy} onClick={() => run(fitAllSteps)}>
          Fit all steps
        </Button>
      </div>
      <Failure error={error} />
    </>
  );
}

export function PanelSettings(props: Props) {
  const { panel, change } = props;
  const { kind } = panel;
  const option = (name: "log" | "flip" | "stretch" | "byStep", label: string) => (
    <Check
      label={label}
      value={!!panel[name]}
      onChange={(on) => change({ [name]: on || undefined })}
    />
  );
  if (kind === "value") return null;
  return (
    <Popover icon={SlidersHorizontal} label="Plot settings">
      {kind === "field" && <ColourMaps {...props} />}
      {kind === "volume" ? (
        <Field label="Level">
          <NumberInput
            value={panel.level}
            placeholder="midway"
            onChange={(level) => change({ level })}
          />
        </Field>
      ) : (
        <>
          <Bounds {...props} />
          {option("log", "Logarithmic scale")}
        </>
      )}
      {kind === "histogram" && (
        <Field label="Bins">
          <NumberInput
            whole
            min={1}
            value={panel.bins}
            placeholder="64"
            onChange={(bins) => change({ bins })}
          />
        </Field>
      )}
      {kind === "field" && option("flip", "Upside down")}
      {kind === "field" && option("stretch", "Fill the panel")}
      {kind === "series" && option("byStep", "Against steps, not time")}
    </Popover>
  );
}
