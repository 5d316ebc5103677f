// One plot, with its title and controls.

import { SquareDashed, X, ZoomOut } from "lucide-preact";
import type { ComponentType } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Button, classes, Select } from "../ui/controls";
import { baseName } from "../ui/format";
import { lazy } from "../ui/lazy";
import { useSize } from "../ui/size";
import { Empty, Guard } from "../ui/states";
import { theme } from "../ui/theme";
import { PanelMenu } from "./PanelMenu";
import { PanelSettings } from "./PanelSettings";
import { FieldPlot } from "./plots/FieldPlot";
import { HistogramPlot } from "./plots/HistogramPlot";
import { ImagesPlot } from "./plots/ImagesPlot";
import { LinePlot } from "./plots/LinePlot";
import { Pending, type PlotProps } from "./plots/Plot";
import { SeriesPlot } from "./plots/SeriesPlot";
import { ValuePlot } from "./plots/ValuePlot";
import { Slices } from "./Slices";
import { kindsOf, titleOf, useSubject } from "./subject";
import { changePanel, movePanel, removePanel, type Kind, type Panel, type Placed } from "./view";

const CAPTION_HEIGHT = 20;
const DRAGGED = "application/x-weir-panel";

const PLOTS: Record<Exclude<Kind, "images">, [string, ComponentType<PlotProps>]> = {
  field: ["Field", FieldPlot],
  volume: ["Isosurface", lazy(() => import("./plots/VolumePlot"))],
  line: ["Line", LinePlot],
  histogram: ["Histogram", HistogramPlot],
  series: ["Series", SeriesPlot],
  value: ["Value", ValuePlot],
};

export function PanelCard({ panel, index }: { panel: Placed; index: number }) {
  const { subject, error } = useSubject(panel);
  const [body, room] = useSize();
  const size = useMemo(() => room && { ...room, height: room.height - CAPTION_HEIGHT }, [room]);
  const change = (changes: Partial<Panel>) => changePanel(panel.id, changes);
  const card = useRef<HTMLElement>(null);
  // The plots take their colours when they are drawn.
  void theme.value;
  useLayoutEffect(() => {
    if (document.activeElement?.closest(".sidebar"))
      card.current?.scrollIntoView({ block: "nearest" });
  }, []);

  const Plot = panel.kind === "images" ? undefined : PLOTS[panel.kind][1];
  const isEmpty = panel.kind !== "series" && !!subject?.shape.includes(0);
  const kinds = subject ? kindsOf(subject) : [];
  const title = Plot ? titleOf(panel) : baseName(titleOf(panel));
  const about = [subject?.variable?.long_name, panel.data ?? baseName(panel.run ?? "")];
  return (
    <section
      ref={card}
      class={classes("panel", { wide: panel.wide })}
      aria-label={`${title}, ${panel.kind}`}
      onDragOver={(event) => event.dataTransfer?.types.includes(DRAGGED) && event.preventDefault()}
      onDrop={(event) => movePanel(Number(event.dataTransfer?.getData(DRAGGED)), index)}
    >
      <header>
        <div
          class="heading"
          draggable
          title={[title, ...about].filter(Boolean).join("\n")}
          onDragStart={(event) => event.dataTransfer?.setData(DRAGGED, `${panel.id}`)}
        >
          <h2 class="clip">{title}</h2>
          <span class="muted clip">{about.filter(Boolean).join(" · ")}</span>
        </div>
        {(panel.kind === "series" ? panel.steps : panel.zoom) && (
          <Button
            quiet
            icon={ZoomOut}
            label="Zoom out"
            onClick={() => change({ zoom: undefined, steps: undefined })}
          />
        )}
        {kinds.length > 1 && (
          <Select
            label="Kind of plot"
            value={panel.kind}
            choices={kinds.map((kind) => [kind, PLOTS[kind as keyof typeof PLOTS][0]] as const)}
            onChange={(kind) => change({ kind, dims: undefined, zoom: undefined })}
          />
        )}
        {subject && <PanelSettings {...{ panel, subject, change }} />}
        <PanelMenu {...{ panel, subject, index }} />
        <Button quiet icon={X} label="Remove the plot" onClick={() => removePanel(panel.id)} />
      </header>
      <div ref={body} class="body">
        <Guard key={panel.kind}>
          {size && !Plot && <ImagesPlot {...{ panel, size }} />}
          {size && Plot && subject && !isEmpty && <Plot {...{ panel, subject, size, change }} />}
          {isEmpty && <Empty icon={SquareDashed} title="No elements in this step" />}
          {Plot && !subject && <Pending error={error} />}
        </Guard>
      </div>
      {subject && <Slices {...{ panel, subject, change }} />}
    </section>
  );
}
