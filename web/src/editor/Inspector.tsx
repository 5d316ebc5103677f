// The settings of the selected module, set or group; or of the whole file.

import { Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { causeOf } from "../api/client";
import type { Json, JsonObject } from "../api/types";
import { Button, Check, Field, Select } from "../ui/controls";
import {
  assign,
  isModule,
  moveGroup,
  partAt,
  placeModule,
  removePart,
  renamePart,
  setDependency,
} from "./changes";
import { edit, problemsAt, selected } from "./draft";
import { ANY, KEYS, type Key } from "./keys";
import {
  dependenciesOf,
  fullName,
  isGroup,
  setsAndGroups,
  setsOf,
  type Part,
  type SetPart,
} from "./structure";

interface EntryProps {
  label: string;
  text: string;
  problems?: string[];
  example?: string;
  lines?: boolean;
  /** Called when the user has finished typing. May throw. */
  onCommit(text: string): void;
}

function Entry({ label, text, problems = [], example, lines, onCommit }: EntryProps) {
  const [typed, setTyped] = useState<{ text: string; error?: string }>();
  const shown = typed?.text ?? text;
  const attributes = {
    class: "mono",
    value: shown,
    placeholder: example,
    spellcheck: false,
    onInput: (event: Event) => setTyped({ text: (event.target as HTMLInputElement).value }),
    onChange(event: Event) {
      const { value } = event.target as HTMLInputElement;
      try {
        onCommit(value);
        setTyped(undefined);
      } catch (error) {
        setTyped({ text: value, error: causeOf(error) });
      }
    },
  };
  return (
    <Field label={label} errors={typed?.error ? [typed.error] : problems}>
      {lines ? (
        <textarea {...attributes} rows={shown.split("\n").length} />
      ) : (
        <input {...attributes} />
      )}
    </Field>
  );
}

function Setting({ path, setting, value }: { path: string; setting: Key; value?: Json }) {
  const { name, label, example } = setting;
  const notation =
    value === undefined || setting.notation.show(value) !== undefined ? setting.notation : ANY;
  const text = value === undefined ? "" : (notation.show(value) ?? "");
  const problems = problemsAt(path ? `${path}.${name}` : name).map((problem) => problem.text);
  const onCommit = (typed: string) =>
    edit((file) =>
      assign(
        partAt(file, path)?.settings ?? file,
        name,
        typed.trim() ? notation.read(typed) : undefined,
      ),
    );

  if (!notation.choices)
    return <Entry {...{ label, text, problems, example, onCommit }} lines={notation.lines} />;
  return (
    <Field label={label} errors={problems}>
      <Select value={text} choices={[["", "default"], ...notation.choices]} onChange={onCommit} />
    </Field>
  );
}

/** `hidden` names those that are shown elsewhere. Any that the editor does not know come last. */
function Settings(props: { path: string; settings: JsonObject; keys: Key[]; hidden: string[] }) {
  const { path, settings, keys, hidden } = props;
  const others = Object.keys(settings)
    .filter((name) => !hidden.includes(name) && !keys.some((key) => key.name === name))
    .map((name): Key => ({ name, label: name, notation: ANY }));
  const [atFirst] = useState(() => Object.keys(settings));
  const inSight = (key: Key) => key.usual || atFirst.includes(key.name);
  const field = (key: Key) => (
    <Setting key={key.name} path={path} setting={key} value={settings[key.name]} />
  );
  return (
    <>
      {[...keys.filter(inSight), ...others].map(field)}
      <details>
        <summary>More settings</summary>
        <div class="stack">{keys.filter((key) => !inSight(key)).map(field)}</div>
      </details>
    </>
  );
}

/** What dragging does, for the keyboard. */
function Placement({ file, part }: { file: JsonObject; part: Part }) {
  const parts = setsAndGroups(file);
  if (isModule(part)) {
    const places = parts.map(
      (one) => [one.path, isGroup(one) ? fullName(one) : `a new group of ${one.name}`] as const,
    );
    return (
      <Select
        label="Add to a group"
        value=""
        choices={[["", "Add to…"], ...places, ["new", "a new set"]]}
        onChange={(place) => edit((settings) => void placeModule(settings, part.name, place))}
      />
    );
  }
  const related = (other: Part) =>
    [part.path, other.path].some((path, index, both) =>
      `${both[1 - index]}.`.startsWith(`${path}.`),
    );
  const causes = dependenciesOf(parts, part).map(({ path }) => path);
  const others = parts.filter((other) => !related(other) || causes.includes(other.path));
  return (
    <>
      {isGroup(part) && (
        <Field label="In the set">
          <Select
            value={part.set.path}
            choices={[
              ...setsOf(file).map(({ path, name }) => [path, name] as const),
              ["new", "a new set"],
            ]}
            onChange={(set) => edit((settings) => moveGroup(settings, part.path, set))}
          />
        </Field>
      )}
      {!!others.length && (
        <fieldset>
          <legend>Waits for</legend>
          {others.map((other) => (
            <Check
              key={other.path}
              label={fullName(other)}
              value={causes.includes(other.path)}
              onChange={(wanted) =>
                edit((settings) => setDependency(settings, part.path, other.path, wanted))
              }
            />
          ))}
        </fieldset>
      )}
    </>
  );
}

function PartSettings({ file, part }: { file: JsonObject; part: Part }) {
  const { path, name, settings } = part;
  const noun = isModule(part) ? "Module" : isGroup(part) ? "Group" : "Set";
  const keys = {
    Module: "function" in settings ? KEYS.function : KEYS.program,
    Group: KEYS.group,
    Set: KEYS.set,
  }[noun];
  // The check boxes can show only those that exist.
  const unknown = problemsAt(`${path}.depends`).length ? [] : ["depends"];
  const groups = (part as Partial<SetPart>).groups?.map((group) => group.name) ?? [];
  return (
    <>
      <header>
        <h2 class="grow">{noun}</h2>
        <Button
          quiet
          icon={Trash2}
          label={`Remove ${name}`}
          onClick={() => edit((all) => (removePart(all, path), ""))}
        />
      </header>
      <Entry
        label="Name"
        text={name}
        problems={problemsAt(`${path}.name`).map(({ text }) => text)}
        onCommit={(typed) => edit((all) => renamePart(all, path, typed.trim()))}
      />
      <Settings
        {...{ path, settings, keys }}
        hidden={[...(isModule(part) ? ["name"] : unknown), ...groups]}
      />
      <Placement {...{ file, part }} />
    </>
  );
}

export function Inspector({ file }: { file: JsonObject }) {
  const part = partAt(file, selected.value);
  return (
    <aside class="drawer inspector stack" aria-label="Settings">
      {part ? (
        <PartSettings key={part.path} {...{ file, part }} />
      ) : (
        <>
          <header>
            <h2>Workflow</h2>
          </header>
          <Settings path="" settings={file} keys={KEYS.file} hidden={["modules", "workflow"]} />
        </>
      )}
    </aside>
  );
}
