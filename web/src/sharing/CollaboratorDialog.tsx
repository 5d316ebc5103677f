import { useState } from "preact/hooks";
import { saveItem } from "../api/client";
import { useRunList } from "../api/runs";
import type { Collections } from "../api/types";
import { Check, Field, SearchBox, Select, TextInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { matches } from "../ui/format";
import { Loaded } from "../ui/states";

export type Collaborator = Collections["collaborators"];

export const ROLES = [
  ["read", "Read-only"],
  ["note", "Read and note"],
] as const;

const MOST_LISTED = 200;

export function CollaboratorDialog(props: {
  collaborator: Partial<Collaborator>;
  onSaved(saved: Collaborator): void;
  onClose(): void;
}) {
  const { collaborator } = props;
  const { id } = collaborator;
  const list = useRunList();
  const [name, setName] = useState(collaborator.name ?? "");
  const [role, setRole] = useState(collaborator.role ?? "read");
  const [runs, setRuns] = useState(collaborator.runs ?? []);
  const [filter, setFilter] = useState("");

  const save = async () => {
    if (!runs.length) throw new Error("Choose a run or data set to share.");
    props.onSaved(await saveItem("collaborators", collaborator, { name: name.trim(), role, runs }));
  };
  const choice = (run: string) => (
    <Check
      key={run}
      label={run}
      value={runs.includes(run)}
      onChange={(on) => setRuns(on ? [...runs, run] : runs.filter((other) => other !== run))}
    />
  );

  return (
    <FormDialog
      title={id ? `Edit ${collaborator.name}` : "Add a collaborator"}
      action={id ? "Save" : "Make the link"}
      onSubmit={save}
      onClose={props.onClose}
    >
      <div class="row">
        <Field label="Name">
          <TextInput required autofocus value={name} onChange={setName} />
        </Field>
        <Field label="Access">
          <Select value={role} choices={ROLES} onChange={setRole} />
        </Field>
      </div>
      <SearchBox label="Find runs and data sets" value={filter} onChange={setFilter} />
      <Loaded query={list}>
        {(all) => {
          const ids = new Set([
            ...(collaborator.runs ?? []),
            ...[...all.runs, ...all.datasets].map((one) => one.id),
          ]);
          return (
            <div class="choices">
              {[...ids]
                .filter((one) => matches(filter, one))
                .slice(0, MOST_LISTED)
                .map(choice)}
            </div>
          );
        }}
      </Loaded>
    </FormDialog>
  );
}
