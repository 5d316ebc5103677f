import { Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { send } from "../api/client";
import { Button } from "./controls";
import { FormDialog } from "./Dialog";

/** Removes an item of a collection, after asking. */
export function DeleteButton(props: {
  route: string;
  what: string;
  verb?: string;
  onDone(): void;
}) {
  const { route, what, verb = "Delete", onDone } = props;
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button quiet icon={Trash2} label={`${verb} ${what}`} onClick={() => setAsking(true)} />
      {asking && (
        <FormDialog
          title={`${verb} ${what}?`}
          action={verb}
          onSubmit={() => send("DELETE", route).then(onDone)}
          onClose={() => setAsking(false)}
        >
          <p>This cannot be undone.</p>
        </FormDialog>
      )}
    </>
  );
}
