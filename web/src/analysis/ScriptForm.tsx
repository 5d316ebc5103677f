// The form that a script's inputs make.

import { Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, send } from "../api/client";
import { useQuery } from "../api/query";
import type { Dataset, Json, Listing, Script, ScriptInput } from "../api/types";
import { MachineField } from "../machines/MachineField";
import { useAction } from "../ui/action";
import { Button, Check, Field, NumberInput, Select, TextInput } from "../ui/controls";
import { Failure } from "../ui/states";

export const isNumeric = (type: string): boolean => ["number", "integer", "step"].includes(type);

const HINTS: Partial<Record<string, string>> = {
  file: "A path within the served folder",
  range: "FIRST:LAST, as in 10:285",
};

interface InputProps {
  input: ScriptInput;
  value?: Json;
  datasets: Dataset[];
  /** The data set that a variable or step is of. */
  data?: string;
  onChange(value?: Json): void;
}

function Input({ input, value, datasets, data, onChange }: InputProps) {
  const { type, min, max } = input;
  const label = input.label || input.name;
  const described = data && ["variable", "step"].includes(type);
  const listing = useQuery<Listing>(described ? api("variables", { data }) : undefined).data;
  if (type === "boolean") return <Check label={label} value={!!value} onChange={onChange} />;

  if (isNumeric(type)) {
    const hint = listing?.step != null && `From ${listing.first_step} to ${listing.step}`;
    return (
      <Field {...{ label, hint }}>
        <NumberInput
          required
          whole={type !== "number"}
          {...{ min, max, onChange }}
          value={value as number | undefined}
        />
      </Field>
    );
  }
  const choices = {
    choice: input.choices,
    data: datasets.map(({ id }) => id),
    variable: listing?.variables.map(({ name }) => name),
  }[type];
  const text = { value: String(value ?? ""), onChange };
  return (
    <Field label={label} hint={HINTS[type]}>
      {choices ? (
        <Select required {...text} choices={choices} />
      ) : (
        <TextInput required={type !== "text"} {...text} />
      )}
    </Field>
  );
}

function firstValue({ type, default: given }: ScriptInput): Json | undefined {
  return given ?? { boolean: false, text: "" }[type];
}

export function ScriptForm(props: { script: Script; datasets: Dataset[]; onRun(): void }) {
  const { script, datasets } = props;
  const inputs = script.inputs ?? [];
  const [values, setValues] = useState(() => inputs.map(firstValue));
  const [machine, setMachine] = useState<string>();
  const { run, busy, error } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    const named = Object.fromEntries(inputs.map(({ name }, index) => [name, values[index]]));
    run(() =>
      send("POST", "analyses", { script: script.id, inputs: named, machine }).then(props.onRun),
    );
  };
  /** The nearest data set before an input, or else the first. */
  const dataFor = (index: number) => {
    const before = inputs.slice(0, index).findLastIndex(({ type }) => type === "data");
    return values[before < 0 ? inputs.findIndex(({ type }) => type === "data") : before] as
      string | undefined;
  };

  return (
    <form class="stack" aria-label={script.name} onSubmit={submit}>
      {script.description && <p class="muted">{script.description}</p>}
      {inputs.map((input, index) => (
        <Input
          key={input.name}
          {...{ input, datasets }}
          value={values[index]}
          data={dataFor(index)}
          onChange={(value) => setValues((old) => old.with(index, value))}
        />
      ))}
      <MachineField value={machine} onChange={setMachine} />
      <Failure error={error} />
      <Button primary type="submit" icon={Play} busy={busy}>
        Run
      </Button>
    </form>
  );
}
