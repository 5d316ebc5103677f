import { useState } from "preact/hooks";
import { Field, TextInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";

/** Asks for the path of a new workflow file. */
export function NameDialog(props: {
  title: string;
  action: string;
  onName(path: string): unknown;
  onClose(): void;
}) {
  const [typed, setTyped] = useState("");
  const submit = () => props.onName(`${typed.trim().replace(/\.cfg$/i, "")}.cfg`);
  return (
    <FormDialog {...props} onSubmit={submit}>
      <Field
        label="File"
        hint="Within the served folder. Its modules run in the file's own folder."
      >
        <TextInput
          required
          autofocus
          mono
          value={typed}
          placeholder="workflow.cfg"
          onChange={setTyped}
        />
      </Field>
    </FormDialog>
  );
}
