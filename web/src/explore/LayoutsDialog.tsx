import { LayoutDashboard } from "lucide-preact";
import { useState } from "preact/hooks";
import { mayNote, saveItem } from "../api/client";
import { useCollection } from "../api/live";
import { useAction } from "../ui/action";
import { Button, Check, TextInput } from "../ui/controls";
import { DeleteButton } from "../ui/DeleteButton";
import { Dialog } from "../ui/Dialog";
import { moment } from "../ui/format";
import { Empty, Failure, Loaded } from "../ui/states";
import { currentView, datasets, panels, refuseLater, runs, showView } from "./view";

export function LayoutsDialog({ onClose }: { onClose(): void }) {
  const layouts = useCollection("layouts");
  const [name, setName] = useState("");
  const [shared, setShared] = useState(false);
  const { run, busy, error } = useAction();
  const audience = runs.value[0] ?? datasets.value[0];
  const old = layouts.data?.find((layout) => layout.name === name.trim() && layout.editable);

  const save = async () => {
    refuseLater(old?.layout);
    const item = { name: name.trim(), layout: currentView(), run: shared ? audience : null };
    await saveItem("layouts", old, item);
    setName("");
    layouts.reload();
  };

  return (
    <Dialog title="Layouts" onClose={onClose}>
      <Loaded query={layouts}>
        {(all) =>
          all.length ? (
            <ul class="choices">
              {all.map(({ id, name, layout, author, created, editable }) => (
                <li key={id} class="row">
                  <button class="leaf" onClick={() => run(() => (showView(layout), onClose()))}>
                    <LayoutDashboard size={14} />
                    <span class="clip grow">{name}</span>
                    <small>
                      {author} · {moment(created)}
                    </small>
                  </button>
                  {editable && (
                    <DeleteButton route={`layouts/${id}`} what={name} onDone={layouts.reload} />
                  )}
                </li>
              ))}
            </ul>
          ) : (
            <Empty icon={LayoutDashboard} title="No saved layouts">
              <p>A layout keeps the plots with their settings and step.</p>
            </Empty>
          )
        }
      </Loaded>
      {mayNote() && !!panels.value.length && (
        <form class="stack" onSubmit={(event) => (event.preventDefault(), run(save))}>
          <div class="row">
            <TextInput
              required
              autofocus
              label="Layout name"
              placeholder="Name this layout"
              value={name}
              onChange={setName}
            />
            <Button primary type="submit" busy={busy}>
              {old ? "Replace" : "Save"}
            </Button>
          </div>
          <Check label={`For all who can see ${audience}`} value={shared} onChange={setShared} />
        </form>
      )}
      <Failure error={error} />
    </Dialog>
  );
}
