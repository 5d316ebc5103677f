// The workflow that is being edited. The server turns changed settings into text, and checks both.

import { computed, signal } from "@preact/signals";
import { api, causeOf, getJson, send } from "../api/client";
import type { JsonObject, Problem, WorkflowDocument } from "../api/types";

const TYPING_MS = 300;

export interface Draft extends WorkflowDocument {
  path: string;
  /** Which of the two has been changed, and the other not yet made to match. */
  ahead?: "text" | "settings";
}

export const draft = signal<Draft | undefined>(undefined);
export const checkError = signal<string | undefined>(undefined);
export const past = signal<Draft[]>([]);
export const future = signal<Draft[]>([]);
/** The path of the part that the inspector shows; "" for the file's own settings. */
export const selected = signal("");

const saved = signal<{ text: string; version: string | null }>({ text: "", version: null });
let timer = 0;

export const isDirty = computed(
  () => !!draft.value && (!!draft.value.ahead || draft.value.text !== saved.value.text),
);

addEventListener("beforeunload", (event) => isDirty.value && event.preventDefault());

function begin(opened: Draft | undefined): void {
  draft.value = opened;
  saved.value = { text: opened?.text ?? "", version: opened?.version ?? null };
  past.value = future.value = [];
  selected.value = "";
  checkError.value = undefined;
}

export const discard = (): void => begin(undefined);

export async function open(path: string): Promise<void> {
  begin({ ...(await getJson<WorkflowDocument>(api("workflow", { path }))), path });
}

export function create(path: string): void {
  begin({ path, version: null, text: "", settings: {}, problems: [], plan: null, last_run: null });
}

function bodyOf({ path, text, settings, ahead }: Draft) {
  return { path, text, settings: ahead === "settings" ? settings : undefined };
}

function show(next: Draft, delay = 0): void {
  draft.value = next;
  clearTimeout(timer);
  if (!next.ahead) return;
  timer = setTimeout(async () => {
    try {
      const checked = await send<WorkflowDocument>("POST", "workflow/check", bodyOf(next));
      if (draft.value === next) draft.value = { ...checked, path: next.path };
      checkError.value = undefined;
    } catch (error) {
      checkError.value = causeOf(error);
    }
  }, delay);
}

function remember(old: Draft): void {
  past.value = [...past.value.slice(-99), old];
  future.value = [];
}

/** `change` may give the path of a part, which is then selected. If it throws, nothing changes. */
export function edit(change: (file: JsonObject) => string | void): void {
  const old = draft.value;
  if (!old?.settings) return;
  const settings = structuredClone(old.settings);
  selected.value = change(settings) ?? selected.value;
  if (JSON.stringify(settings) === JSON.stringify(old.settings)) return;
  remember(old);
  show({ ...old, settings, ahead: "settings" });
}

/** `typed` is from a text area, whose lines end in LF whatever the file's do. */
export function editText(typed: string): void {
  const old = draft.value;
  if (!old) return;
  if (old.ahead !== "text") remember(old);
  const text = old.text.includes("\r\n") ? typed.replaceAll("\n", "\r\n") : typed;
  show({ ...old, text, ahead: "text" }, TYPING_MS);
}

function travel(from: typeof past, to: typeof past): void {
  const next = from.value.at(-1);
  if (!next || !draft.value) return;
  from.value = from.value.slice(0, -1);
  to.value = [...to.value, draft.value];
  show(next);
}

export const undo = (): void => travel(past, future);
export const redo = (): void => travel(future, past);

/** With `path`, as a new file. */
export async function save(path?: string): Promise<void> {
  const old = draft.value;
  if (!old) return;
  const body = {
    ...bodyOf(old),
    path: path ?? old.path,
    version: path ? null : saved.value.version,
  };
  const written = { ...(await send<WorkflowDocument>("PUT", "workflow", body)), path: body.path };
  if (path) return begin(written);
  saved.value = written;
  if (draft.value === old) draft.value = written;
}

/** The problems of the setting at `path`, and of all that is within it. */
export function problemsAt(path: string): Problem[] {
  return (draft.value?.problems ?? []).filter(({ setting }) =>
    `${setting}.`.startsWith(`${path}.`),
  );
}
