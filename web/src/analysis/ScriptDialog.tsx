// Registers a script, or changes one.

import { Plus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { saveItem } from "../api/client";
import type { Script, ScriptInput, ScriptOutput } from "../api/types";
import { Button, Check, Field, NumberInput, Select, TextInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { joinWords, splitWords } from "../ui/words";
import { isNumeric } from "./ScriptForm";
import { SourceFields } from "./SourceFields";

const INPUTS = [
  "data",
  "variable",
  "step",
  "range",
  "number",
  "integer",
  "text",
  "boolean",
  "choice",
  "file",
];
const OUTPUTS = ["image", "images", "text", "data", "file"];

const hasBounds = (type: string) => isNumeric(type) || type === "range";

/** An input as it is typed. */
type Typed = Omit<ScriptInput, "default" | "choices"> & { default: string; choices: string };

function typedFrom(input: ScriptInput): Typed {
  return {
    ...input,
    default: String(input.default ?? ""),
    choices: joinWords(input.choices ?? []),
  };
}

function inputFrom({ name, type, label, min, max, ...typed }: Typed): ScriptInput {
  const text = typed.default.trim();
  const truth = /^(true|yes|on|1)$/i.test(text);
  const value = isNumeric(type) ? Number(text) : type === "boolean" ? truth : typed.default;
  if (Number.isNaN(value)) throw new Error(`The default of ${name} is not a number.`);
  if (type === "boolean" && !truth && !/^(false|no|off|0|)$/i.test(text))
    throw new Error(`The default of ${name} is not true or false.`);
  return {
    ...{ name: name.trim(), type, label: label || undefined, default: text ? value : undefined },
    ...(hasBounds(type) && { min, max }),
    ...(type === "choice" && { choices: splitWords(typed.choices) }),
  };
}

function Rows<T extends { name: string; type: string }>(props: {
  noun: string;
  rows: T[];
  types: string[];
  fresh: T;
  onChange(rows: T[]): void;
  children(row: T, change: (changes: Partial<T>) => void): ComponentChildren;
}) {
  const { noun, rows, onChange } = props;
  return (
    <fieldset class="stack">
      <legend>{noun}s</legend>
      {rows.map((row, index) => {
        const change = (changes: object) => onChange(rows.with(index, { ...row, ...changes }));
        return (
          <div key={index} class="row" role="group" aria-label={`${noun} ${index + 1}`}>
            <TextInput
              required
              mono
              label="Name"
              placeholder="name"
              value={row.name}
              onChange={(name) => change({ name })}
            />
            <Select
              label="Type"
              value={row.type}
              choices={props.types}
              onChange={(type) => change({ type })}
            />
            {props.children(row, change)}
            <Button
              quiet
              icon={X}
              label="Remove"
              onClick={() => onChange(rows.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <div>
        <Button icon={Plus} onClick={() => onChange([...rows, props.fresh])}>
          {noun}
        </Button>
      </div>
    </fieldset>
  );
}

export function ScriptDialog(props: {
  script: Partial<Script>;
  onSaved(id: string): void;
  onClose(): void;
}) {
  const { script } = props;
  const [name, setName] = useState(script.name ?? "");
  const [description, setDescription] = useState(script.description ?? "");
  const [source, setSource] = useState(script.source ?? { file: "", text: "" });
  const [shared, setShared] = useState(!!script.shared);
  const [command, setCommand] = useState(joinWords(script.command ?? []));
  const [inputs, setInputs] = useState(
    (script.inputs ?? [{ name: "data", type: "data" }]).map(typedFrom),
  );
  const [outputs, setOutputs] = useState<ScriptOutput[]>(
    script.outputs ?? [{ name: "plot", type: "image", file: "plot.png" }],
  );

  const save = async () => {
    const item = {
      name: name.trim(),
      description,
      command: splitWords(command),
      inputs: inputs.map(inputFrom),
      outputs,
      source: source.text ? { ...source, file: source.file.trim() } : null,
      shared,
    };
    props.onSaved((await saveItem("scripts", script, item)).id);
  };

  return (
    <FormDialog
      wide
      title={script.id ? `Edit ${script.name}` : "Register a script"}
      action="Save"
      onSubmit={save}
      onClose={props.onClose}
    >
      <div class="row">
        <Field label="Script's name">
          <TextInput required autofocus value={name} onChange={setName} />
        </Field>
        <Field label="Description">
          <TextInput value={description} onChange={setDescription} />
        </Field>
      </div>
      <SourceFields source={source} onChange={setSource} />
      <Field
        label="Command"
        hint="{source} becomes the source's path, and {NAME} an input's value or an output's path. It runs in the served folder, and no shell reads it."
      >
        <TextInput
          required
          mono
          value={command}
          placeholder="python3 {source} {data} {plot}"
          onChange={setCommand}
        />
      </Field>
      <Rows
        noun="Input"
        rows={inputs}
        types={INPUTS}
        fresh={typedFrom({ name: "", type: "number" })}
        onChange={setInputs}
      >
        {(row, change) => (
          <>
            <TextInput
              label="Label"
              placeholder="label"
              value={row.label ?? ""}
              onChange={(label) => change({ label })}
            />
            <TextInput
              label="Default"
              placeholder="default"
              value={row.default}
              onChange={(text) => change({ default: text })}
            />
            <div class="row bounds">
              {hasBounds(row.type) &&
                (["min", "max"] as const).map((bound) => (
                  <NumberInput
                    key={bound}
                    label={bound}
                    placeholder={bound}
                    value={row[bound]}
                    onChange={(value) => change({ [bound]: value })}
                  />
                ))}
              {row.type === "choice" && (
                <TextInput
                  required
                  label="Choices"
                  placeholder="one two 'and three'"
                  value={row.choices}
                  onChange={(choices) => change({ choices })}
                />
              )}
            </div>
          </>
        )}
      </Rows>
      <Rows
        noun="Output"
        rows={outputs}
        types={OUTPUTS}
        fresh={{ name: "", type: "text", file: "" }}
        onChange={setOutputs}
      >
        {(row, change) => (
          <TextInput
            required
            mono
            label="File"
            placeholder="file"
            value={row.file}
            onChange={(file) => change({ file })}
          />
        )}
      </Rows>
      <Check
        label="Shared: all collaborators can read it, and see its results for the runs that they have"
        value={shared}
        onChange={setShared}
      />
    </FormDialog>
  );
}
