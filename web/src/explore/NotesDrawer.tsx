import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Collection } from "../api/live";
import type { NoteTarget } from "../api/types";
import { Notes, placeOf, type Note } from "../notes/Notes";
import { Button, Check, Select } from "../ui/controls";
import { catalog, plotVariable, stepIn } from "./catalog";
import { goTo } from "./playback";
import { datasets, panels, runs } from "./view";

/** What a new note would be about, while the drawer is open. */
export const noting = signal<NoteTarget | undefined>(undefined);

export function isInView({ data, run }: NoteTarget): boolean {
  return data ? datasets.value.includes(data) : runs.value.includes(run ?? "");
}

function reveal({ data = "", var: name, step }: Note): void {
  const { listing } = catalog.value.get(data) ?? {};
  const variable = listing?.variables.find((one) => one.name === name);
  const shown = panels.value.some((panel) => panel.data === data && panel.var === name);
  if (listing && variable && !shown) plotVariable(data, variable, listing);
  if (step != null) goTo(step);
}

export function NotesDrawer({ notes, target }: { notes: Collection<Note>; target: NoteTarget }) {
  const [atStep, setAtStep] = useState(true);
  const drawer = useRef<HTMLElement>(null);
  useLayoutEffect(() => drawer.current?.querySelector("textarea")?.focus(), []);

  const { listing } = catalog.value.get(target.data ?? "") ?? {};
  const step = stepIn(listing) ?? listing?.step ?? undefined;
  const targets = [
    ...panels.value
      .filter((panel) => panel.var)
      .map((panel) => ({ data: panel.data, var: panel.var })),
    ...datasets.value.map((data) => ({ data })),
  ];
  const choices = new Map(targets.map((one) => [JSON.stringify(one), placeOf(one)]));
  choices.set(JSON.stringify(target), placeOf(target));
  const place = (note: Note) =>
    note.data && (
      <button class="link" onClick={() => reveal(note)}>
        {placeOf(note)}
      </button>
    );

  return (
    <aside ref={drawer} class="drawer" aria-label="Notes">
      <header>
        <h2 class="grow">Notes</h2>
        <Button quiet icon={X} label="Close the notes" onClick={() => (noting.value = undefined)} />
      </header>
      <Notes
        {...{ notes, place }}
        keep={isInView}
        target={{ ...target, step: atStep ? step : undefined }}
      >
        <Select
          label="About"
          value={JSON.stringify(target)}
          choices={[...choices]}
          onChange={(chosen) => (noting.value = JSON.parse(chosen) as NoteTarget)}
        />
        {step !== undefined && (
          <Check label={`At step ${step}`} value={atStep} onChange={setAtStep} />
        )}
      </Notes>
    </aside>
  );
}
