import { useState } from "preact/hooks";
import { api } from "../api/client";
import { Check, Field, NumberInput, Select } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { saveUrl } from "../ui/save";
import { selectionOf, type Subject } from "./subject";
import type { Panel } from "./view";

const FORMATS = [
  ["csv", "CSV"],
  ["netcdf", "NetCDF"],
  ["npy", "NumPy"],
] as const;

export function DownloadDialog(props: { panel: Panel; subject: Subject; onClose(): void }) {
  const { panel, subject } = props;
  const shown = selectionOf(panel, subject.shape);
  const isPart = shown !== undefined && /\d/.test(shown);
  const [series, setSeries] = useState(panel.kind === "series");
  const [format, setFormat] = useState<string>("csv");
  const [whole, setWhole] = useState(false);
  const [first, setFirst] = useState(subject.step);
  const [last, setLast] = useState(subject.step);

  const download = () => {
    if (series) {
      const steps = panel.steps?.join(":");
      return saveUrl(api("download", { ...subject.source, series: 1, format: "csv", steps }));
    }
    const when =
      first === last ? { step: first, earlier: 1 } : { steps: `${first}:${(last ?? 0) + 1}` };
    return saveUrl(
      api("download", { ...subject.source, ...when, format, select: whole ? null : shown }),
    );
  };
  const bounds = { whole: true, required: true, max: subject.listing.step ?? undefined };

  return (
    <FormDialog
      title={`Download ${subject.title}`}
      action="Download"
      onSubmit={download}
      onClose={props.onClose}
    >
      {panel.kind === "series" && (
        <Check
          label="The series of min, max and mean, as CSV"
          value={series}
          onChange={setSeries}
        />
      )}
      {!series && (
        <Field label="Format" hint="Every element is sent, at full precision.">
          <Select value={format} choices={FORMATS} onChange={setFormat} />
        </Field>
      )}
      {!series && isPart && (
        <Check
          label={`All of it, not only the part shown: [${shown}]`}
          value={whole}
          onChange={setWhole}
        />
      )}
      {!series && subject.step !== undefined && (
        <div class="row">
          <Field label="First step">
            <NumberInput
              {...bounds}
              min={subject.listing.first_step}
              value={first}
              onChange={setFirst}
            />
          </Field>
          <Field label="Last step">
            <NumberInput {...bounds} min={first} value={last} onChange={setLast} />
          </Field>
        </div>
      )}
    </FormDialog>
  );
}
