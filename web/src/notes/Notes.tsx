// A list of notes, and the form that adds one.

import { Pencil, StickyNote } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { mayNote, saveItem } from "../api/client";
import type { Collection } from "../api/live";
import type { Collections, NoteTarget } from "../api/types";
import { useAction } from "../ui/action";
import { Button } from "../ui/controls";
import { DeleteButton } from "../ui/DeleteButton";
import { moment } from "../ui/format";
import { Empty, Failure, Loaded } from "../ui/states";

export type Note = Collections["notes"];

interface FormProps {
  text?: string;
  action: string;
  onSave(text: string): Promise<unknown>;
  children?: ComponentChildren;
}

function NoteForm({ text: first = "", action, onSave, children }: FormProps) {
  const [text, setText] = useState(first);
  const { run, busy, error } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    run(() => onSave(text).then(() => setText("")));
  };
  return (
    <form class="stack" onSubmit={submit}>
      <textarea
        required
        rows={3}
        aria-label="Note"
        placeholder="Write a note"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)
        }
      />
      <Failure error={error} />
      <div class="row wrap end">
        {children}
        <Button primary type="submit" busy={busy}>
          {action}
        </Button>
      </div>
    </form>
  );
}

function NoteItem(props: { note: Note; place: ComponentChildren; onChange(): void }) {
  const { note, place, onChange } = props;
  // When the note had last been changed as the edit began.
  const [seen, setSeen] = useState<number>();
  const editing = seen !== undefined;
  const overtaken = editing && seen !== note.modified;
  const save = async (text: string) => {
    await saveItem("notes", note, { text }).finally(onChange);
    setSeen(undefined);
  };
  return (
    <article class="note">
      <header>
        <strong class="clip">{note.author}</strong>
        <small class="clip grow">{moment(note.created)}</small>
        {note.editable && (
          <Button
            quiet
            icon={Pencil}
            label="Edit the note"
            onClick={() => setSeen(editing ? undefined : note.modified)}
          />
        )}
        {note.editable && (
          <DeleteButton route={`notes/${note.id}`} what="the note" onDone={onChange} />
        )}
      </header>
      {overtaken && <small role="alert">Someone has changed this note meanwhile, to:</small>}
      {(!editing || overtaken) && <p>{note.text}</p>}
      {editing && (
        <NoteForm text={note.text} action={overtaken ? "Replace it" : "Save"} onSave={save} />
      )}
      {place}
    </article>
  );
}

export function placeOf(note: NoteTarget): string {
  const step = note.step == null ? "" : `step ${note.step}`;
  return [note.data, note.var, step].filter(Boolean).join(" · ");
}

export function Notes(props: {
  notes: Collection<Note>;
  keep(note: Note): unknown;
  /** What a new note is about, and the controls that choose it. */
  target: NoteTarget;
  children?: ComponentChildren;
  place(note: Note): ComponentChildren;
}) {
  const { notes, target } = props;
  const add = (text: string) =>
    saveItem("notes", undefined, { ...target, text }).then(notes.reload);
  return (
    <div class="notes stack">
      {mayNote() && (
        <NoteForm action="Add note" onSave={add}>
          {props.children}
        </NoteForm>
      )}
      <Loaded query={notes}>
        {(all) => {
          const kept = all.filter(props.keep).reverse();
          if (!kept.length) return <Empty icon={StickyNote} title="No notes yet" />;
          return kept.map((note) => (
            <NoteItem key={note.id} note={note} place={props.place(note)} onChange={notes.reload} />
          ));
        }}
      </Loaded>
    </div>
  );
}
