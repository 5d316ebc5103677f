// The sets and groups, onto which modules are dragged.

import { Boxes, GripVertical, X } from "lucide-preact";
import type { JsonObject, Problem } from "../api/types";
import { Button, classes } from "../ui/controls";
import { Empty } from "../ui/states";
import { Arrows } from "./Arrows";
import { moveGroup, placeModule, setDependency, takeModule } from "./changes";
import { edit, problemsAt, selected } from "./draft";
import { source, target, type Dragged } from "./dragging";
import { fullName, modulesOf, setsAndGroups, setsOf, stagesOf, wordsOf } from "./structure";
import type { GroupPart, Part, SetPart } from "./structure";

export function Problems({ problems }: { problems: Problem[] }) {
  return (
    <>
      {problems.map(({ text }) => (
        <small key={text} class="error">
          {text}
        </small>
      ))}
    </>
  );
}

/** What dropping does in the set or group at `path`, or with none on the board. */
function dropAt(path: string | undefined, index?: number) {
  return (what: Dragged) =>
    what.kind === "module"
      ? () => edit((file) => placeModule(file, what.name, path, index, what.from))
      : what.kind === "arrow"
        ? !!path &&
          path !== what.path &&
          (() => edit((file) => setDependency(file, path, what.path, true)))
        : () => edit((file) => moveGroup(file, what.path, path));
}

function Heading({ part, count }: { part: Part; count: string }) {
  const { settings } = part;
  const marks = [
    Number(settings[count]) > 1 && `×${settings[count]}`,
    ...["sweep", "when", "until"].filter((key) => key in settings),
  ];
  return (
    <button class="title" onClick={() => (selected.value = part.path)}>
      <strong class="clip">{part.name}</strong>
      <small>{marks.filter(Boolean).join(" · ")}</small>
    </button>
  );
}

function Handle({ part }: { part: Part }) {
  const title = `Drag to what must wait for ${part.name}`;
  return <span class="handle" title={title} {...source({ kind: "arrow", path: part.path })} />;
}

function Chip(props: { name: string; group: string; index: number; modules: Part[] }) {
  const { name, group, index } = props;
  const module = props.modules.find((one) => one.name === name);
  return (
    <li
      class={classes("chip", {
        selected: module?.path === selected.value,
        invalid: !module || problemsAt(module.path).length,
      })}
      {...source({ kind: "module", name, from: { group, index } })}
      {...target(
        `${group} ${index}`,
        (what) => what.kind === "module" && dropAt(group, index)(what),
      )}
    >
      <GripVertical size={14} />
      <button class="title clip" onClick={() => (selected.value = module?.path ?? group)}>
        {name}
      </button>
      <Button
        quiet
        icon={X}
        label={`Take ${name} out`}
        onClick={() => edit((file) => takeModule(file, { group, index }))}
      />
    </li>
  );
}

function Group({ group, modules }: { group: GroupPart; modules: Part[] }) {
  const { path } = group;
  const problems = problemsAt(path);
  return (
    <section
      class={classes("group", { selected: path === selected.value, invalid: problems.length })}
      aria-label={`Group ${fullName(group)}`}
      data-part={path}
      {...source({ kind: "group", path })}
      {...target(path, (what) => what.kind !== "group" && (dropAt(path)(what) || (() => {})))}
    >
      <Heading part={group} count="iterations" />
      <ol>
        {wordsOf(group.settings.order).map((name, index) => (
          <Chip key={index} {...{ name, index, modules }} group={path} />
        ))}
      </ol>
      <Problems problems={problems} />
      <Handle part={group} />
    </section>
  );
}

function SetBox({ set, file }: { set: SetPart; file: JsonObject }) {
  const [parts, modules] = [setsAndGroups(file), modulesOf(file)];
  const inGroups = set.groups.flatMap(({ path }) => problemsAt(path));
  const problems = problemsAt(set.path).filter((problem) => !inGroups.includes(problem));
  return (
    <section
      class={classes("set", { selected: set.path === selected.value, invalid: problems.length })}
      aria-label={`Set ${set.name}`}
      data-part={set.path}
      {...target(set.path, dropAt(set.path))}
    >
      <Heading part={set} count="num_set_runs" />
      <Problems problems={problems} />
      <div class="stages">
        {stagesOf(parts, set).map((stage, index) => (
          <div key={index} class="stack">
            {stage.map((group) => (
              <Group key={group.path} {...{ group, modules }} />
            ))}
          </div>
        ))}
        <div class="slot">New group</div>
      </div>
      <Handle part={set} />
    </section>
  );
}

export function Board({ file }: { file: JsonObject }) {
  const sets = setsOf(file);
  const hint = modulesOf(file).length
    ? "With no groups, each module runs once, ordered by its inputs and outputs."
    : "First add a module, on the left.";
  return (
    <div
      class="board"
      aria-label="Sets and groups"
      {...target("board", dropAt(undefined))}
      onClick={(event) =>
        (event.target as Element).closest("section, button") || (selected.value = "")
      }
    >
      <Arrows file={file}>
        {sets.map((set) => (
          <SetBox key={set.path} {...{ set, file }} />
        ))}
        {sets.length ? (
          <div class="slot">New set</div>
        ) : (
          <Empty icon={Boxes} title="Drag a module here to start a group">
            <p>A group runs its modules in order, and groups run side by side.</p>
            <p>{hint}</p>
          </Empty>
        )}
      </Arrows>
    </div>
  );
}
