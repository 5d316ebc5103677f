import { Database } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, getJson } from "../api/client";
import { useRunList } from "../api/runs";
import { Field, TextInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { matches } from "../ui/format";
import { Loaded } from "../ui/states";
import { fresh, openDataset, panels } from "./view";

const MOST_LISTED = 200;

export function OpenDialog({ onClose }: { onClose(): void }) {
  const [typed, setTyped] = useState("");
  const list = useRunList();
  const found = list.data?.datasets.filter(({ id }) => matches(typed, id)) ?? [];
  const open = (data: string) => {
    if (!panels.value.length) fresh.value = [data];
    openDataset(data);
    onClose();
  };
  const openTyped = async () => {
    const data = found.length === 1 ? found[0]!.id : typed.trim();
    await getJson(api("variables", { data }));
    open(data);
  };
  return (
    <FormDialog title="Open a data set" action="Open" onSubmit={openTyped} onClose={onClose}>
      <Field label="Name" hint="A path in the served folder, stream:PATH or pool:/POOL/NAME@PATH">
        <TextInput required autofocus value={typed} onChange={setTyped} />
      </Field>
      <Loaded query={list}>
        {() => (
          <ul class="choices">
            {found.slice(0, MOST_LISTED).map(({ id, format }) => (
              <li key={id}>
                <button type="button" class="leaf" onClick={() => open(id)}>
                  <Database size={14} />
                  <span class="clip grow">{id}</span>
                  <small>{format}</small>
                </button>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </FormDialog>
  );
}
