import { useState } from "preact/hooks";
import { send } from "../api/client";
import { MachineField } from "../machines/MachineField";
import { go } from "../shell/route";
import { Check, Field, NumberInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { baseName } from "../ui/format";

/** Starts a workflow, or with `resumed` goes on with its last run; and then shows the run. */
export function LaunchDialog(props: {
  path: string;
  resumed?: string;
  lastRun?: string | null;
  onClose(): void;
}) {
  const { path, resumed, lastRun } = props;
  const [machine, setMachine] = useState<string>();
  const [cores, setCores] = useState<number>();
  const [resume, setResume] = useState(!!resumed);

  const launch = async () => {
    const { run } = await send<{ run: string }>("POST", "launch", {
      path,
      resume,
      cores,
      machine,
    });
    go("run", { id: run });
  };
  const verb = resume ? "Resume" : "Launch";
  return (
    <FormDialog title={`${verb} ${path}`} action={verb} onSubmit={launch} onClose={props.onClose}>
      {resumed && <p>This goes on with the workflow's last run, and repeats no finished work.</p>}
      <MachineField value={machine} onChange={setMachine} />
      <Field label="Cores">
        <NumberInput
          whole
          min={1}
          value={cores}
          placeholder="as the workflow says"
          onChange={setCores}
        />
      </Field>
      {lastRun && (
        <Check
          label={`Resume ${baseName(lastRun)}, in place of a new run`}
          value={resume}
          onChange={setResume}
        />
      )}
    </FormDialog>
  );
}
