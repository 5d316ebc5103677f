// The workflow's modules, to drag onto the board.

import { GripVertical, Plus, WandSparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import type { JsonObject } from "../api/types";
import { Button, classes } from "../ui/controls";
import { joinWords } from "../ui/words";
import { Problems } from "./Board";
import { addModule, takeModule } from "./changes";
import { edit, problemsAt, selected } from "./draft";
import { source, target, type Dragged } from "./dragging";
import { ModMakerDialog } from "./ModMakerDialog";
import { modulesOf, wordsOf } from "./structure";

function takeBack(what: Dragged) {
  const from = what.kind === "module" && what.from;
  return from && (() => edit((file) => takeModule(file, from)));
}

export function Palette({ file, workflow }: { file: JsonObject; workflow: string }) {
  const [converting, setConverting] = useState(false);
  return (
    <aside class="sidebar palette stack" aria-label="Modules" {...target("palette", takeBack)}>
      <div class="row">
        <Button icon={Plus} onClick={() => edit((settings) => addModule(settings, {}))}>
          Module
        </Button>
        <Button icon={WandSparkles} onClick={() => setConverting(true)}>
          ModMaker
        </Button>
      </div>
      <ul class="stack">
        {modulesOf(file).map(({ path, name, settings }) => (
          <li
            key={path}
            class={classes("chip", {
              selected: path === selected.value,
              invalid: problemsAt(path).length,
            })}
            {...source({ kind: "module", name })}
          >
            <GripVertical size={14} />
            <button class="title" onClick={() => (selected.value = path)}>
              <strong class="clip">{name}</strong>
              <small class="clip mono">
                {settings.function ? "function" : joinWords(wordsOf(settings.command))}
              </small>
              <Problems problems={problemsAt(path).slice(0, 1)} />
            </button>
          </li>
        ))}
      </ul>
      {converting && <ModMakerDialog workflow={workflow} onClose={() => setConverting(false)} />}
    </aside>
  );
}
