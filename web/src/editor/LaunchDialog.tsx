import { useState } from "preact/hooks";
import { send } from "../api/client";
import { useCollection } from "../api/live";
import { go, link } from "../shell/route";
import { Check, Field, NumberInput, Select } from "../ui/controls";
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
  const machines = useCollection("machines").data ?? [];
  const [machine, setMachine] = useState("");
  const [cores, setCores] = useState<number>();
  const [resume, setResume] = useState(!!resumed);

  const launch = async () => {
    const { run } = await send<{ run: string }>("POST", "launch", {
      path,
      resume,
      cores,
      machine: machine || undefined,
    });
    go("run", { id: run });
  };
  const verb = resume ? "Resume" : "Launch";
  const hint = !machines.length && (
    <>
      To launch by ssh, <a href={link("machines")}>add a machine</a>.
    </>
  );
  return (
    <FormDialog title={`${verb} ${path}`} action={verb} onSubmit={launch} onClose={props.onClose}>
      {resumed && <p>This goes on with the workflow's last run, and repeats no finished work.</p>}
      <Field label="Machine" hint={hint}>
        <Select
          value={machine}
          choices={[
            ["", "This machine"],
            ...machines.map(({ id, name }) => [id, `${name}, by ssh`] as const),
          ]}
          onChange={setMachine}
        />
      </Field>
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
