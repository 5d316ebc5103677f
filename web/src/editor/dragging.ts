// What is being dragged in the editor, and the attributes that make sources and targets.

import { signal } from "@preact/signals";
import type { Slot } from "./changes";

export type Dragged =
  | { kind: "module"; name: string; from?: Slot }
  | { kind: "group"; path: string }
  | { kind: "arrow"; path: string };

export const dragged = signal<Dragged | undefined>(undefined);
/** The key of the target that a drop would reach. */
const over = signal<string | undefined>(undefined);

function end(): void {
  dragged.value = over.value = undefined;
}

export function source(what: Dragged) {
  return {
    draggable: true,
    onDragStart(event: DragEvent) {
      event.stopPropagation();
      event.dataTransfer?.setData("application/x-weir-part", what.kind);
      dragged.value = what;
    },
    onDragEnd: end,
  };
}

/** `plan` gives what a drop here would do; or nothing, which leaves it to the enclosing target. */
export function target(key: string, plan: (what: Dragged) => (() => void) | false | undefined) {
  const claim = (event: DragEvent) => {
    const action = !event.defaultPrevented && dragged.value && plan(dragged.value);
    if (action) event.preventDefault();
    return action;
  };
  const hover = (event: DragEvent) => claim(event) && (over.value = key);
  return {
    "data-over": over.value === key ? "" : undefined,
    onDragEnter: hover,
    onDragOver: hover,
    onDragLeave(event: DragEvent) {
      const within = (event.currentTarget as Element).contains(event.relatedTarget as Node | null);
      if (!within && over.value === key) over.value = undefined;
    },
    onDrop(event: DragEvent) {
      const action = claim(event);
      if (!action) return;
      end();
      action();
    },
  };
}
