import { useState } from "preact/hooks";
import { saveItem } from "../api/client";
import type { Collections } from "../api/types";
import { Field, TextInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { joinWords, splitWords } from "../ui/words";

export type Machine = Collections["machines"];

export function MachineDialog(props: {
  machine: Partial<Machine>;
  onSaved(): void;
  onClose(): void;
}) {
  const { id, name = "", host = "", folder = "", program = "", ssh } = props.machine;
  const [typed, setTyped] = useState({ name, host, folder, program, ssh: joinWords(ssh ?? []) });

  const save = async () => {
    const item = {
      name: typed.name.trim(),
      host: typed.host.trim(),
      folder: typed.folder.trim() || null,
      program: typed.program.trim() || null,
      ssh: typed.ssh.trim() ? splitWords(typed.ssh) : null,
    };
    await saveItem("machines", props.machine, item);
    props.onSaved();
  };
  const field = (key: keyof typeof typed, label: string, placeholder?: string, hint?: string) => (
    <Field {...{ label, hint }}>
      <TextInput
        required={!placeholder}
        autofocus={key === "name"}
        placeholder={placeholder}
        value={typed[key] ?? ""}
        onChange={(text) => setTyped({ ...typed, [key]: text })}
      />
    </Field>
  );
  return (
    <FormDialog
      title={id ? `Edit ${name}` : "Add a machine"}
      action="Save"
      onSubmit={save}
      onClose={props.onClose}
    >
      {field("name", "Name")}
      {field(
        "host",
        "Host",
        undefined,
        "As you would give it to ssh, which must need no password.",
      )}
      {field("ssh", "The ssh command", "ssh")}
      {field(
        "folder",
        "The served folder's path there",
        "the same",
        "To watch a run, both must see this folder.",
      )}
      {field("program", "The weir command there", "weir")}
    </FormDialog>
  );
}
