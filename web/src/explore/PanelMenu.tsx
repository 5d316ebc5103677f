import {
  ArrowUp,
  Copy,
  Download,
  Ellipsis,
  GitFork,
  Image,
  Info,
  MoveHorizontal,
  Pencil,
  Spline,
  StickyNote,
  type LucideIcon,
} from "lucide-preact";
import { useState } from "preact/hooks";
import { mayNote } from "../api/client";
import { LineageDialog } from "../graph/LineageDialog";
import { toPng, toSvg, type Figure } from "../plot/figure";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Facts } from "../ui/layout";
import { Popover } from "../ui/Popover";
import { saveBlob } from "../ui/save";
import { toast, toastFailure } from "../ui/toast";
import { Calculator } from "./Calculator";
import { DownloadDialog } from "./DownloadDialog";
import { noting } from "./NotesDrawer";
import { figures } from "./plots/Plot";
import { titleOf, type Subject } from "./subject";
import { addPanel, changePanel, movePanel, type Placed } from "./view";

async function saveFigure(
  panel: Placed,
  ending: string,
  make: (figure: Figure) => Blob | Promise<Blob>,
) {
  const figure = figures.get(panel.id);
  if (figure) saveBlob(await make(figure), `${titleOf(panel)}.${ending}`);
  else toast("There is no plot to save yet.", true);
}

export function PanelMenu(props: { panel: Placed; subject?: Subject; index: number }) {
  const { panel, subject, index } = props;
  const [dialog, setDialog] = useState<"download" | "expression" | "lineage" | "details">();
  const close = () => setDialog(undefined);
  const item = (icon: LucideIcon, text: string, onClick: () => void) => (
    <Button quiet icon={icon} onClick={onClick}>
      {text}
    </Button>
  );
  const variable = subject?.variable;
  const target = { data: panel.data, var: panel.var };

  return (
    <>
      <Popover menu icon={Ellipsis} label="More">
        {panel.expr && item(Pencil, "Edit the expression", () => setDialog("expression"))}
        {subject && item(Download, "Download data", () => setDialog("download"))}
        {item(Image, "Save as PNG", () => saveFigure(panel, "png", toPng).catch(toastFailure))}
        {item(Spline, "Save as SVG", () => saveFigure(panel, "svg", toSvg).catch(toastFailure))}
        <hr />
        {subject && mayNote() && item(StickyNote, "Add a note", () => (noting.value = target))}
        {item(GitFork, "Lineage", () => setDialog("lineage"))}
        {variable && item(Info, "Attributes", () => setDialog("details"))}
        <hr />
        {item(Copy, "Duplicate", () => addPanel(panel))}
        {item(MoveHorizontal, panel.wide ? "Usual width" : "Full width", () =>
          changePanel(panel.id, { wide: !panel.wide || undefined }),
        )}
        {index > 0 && item(ArrowUp, "Move earlier", () => movePanel(panel.id, index - 1))}
      </Popover>
      {dialog === "download" && subject && (
        <DownloadDialog {...{ panel, subject }} onClose={close} />
      )}
      {dialog === "expression" && <Calculator panel={panel} onClose={close} />}
      {dialog === "lineage" && (
        <LineageDialog
          of={subject ? { ...target, step: subject.step } : { path: figures.get(panel.id)?.path }}
          onClose={close}
        />
      )}
      {dialog === "details" && variable && (
        <Dialog title={variable.name} onClose={close}>
          <Facts
            facts={[
              ["type", variable.type],
              ["shape", subject.shape.join(" × ")],
              ["dimensions", subject.dimensions.join(", ")],
              ["blocks", variable.blocks],
              ...Object.entries(variable.attributes),
            ]}
          />
        </Dialog>
      )}
    </>
  );
}
