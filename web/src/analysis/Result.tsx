// One analysis that was run: its inputs, how it went, and what it made.

import { ChartLine, Repeat, ScrollText } from "lucide-preact";
import { useState } from "preact/hooks";
import { isOwner, send } from "../api/client";
import { useRun } from "../api/runs";
import type { Collections, RunRow } from "../api/types";
import { datasetLink } from "../explore/view";
import { MachineField } from "../machines/MachineField";
import { Files } from "../runs/Files";
import { filesLike } from "../runs/sequences";
import { link } from "../shell/route";
import { Button, Field, LinkButton, Select } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { baseName, moment } from "../ui/format";
import { Badge, Failure } from "../ui/states";

export function Result(props: {
  analysis: Collections["analyses"];
  runs: RunRow[];
  onRun(): void;
}) {
  const { id, name, inputs, run, outputs, created } = props.analysis;
  const { data, error } = useRun(run);
  const [other, setOther] = useState<string>();
  const [machine, setMachine] = useState(props.analysis.machine);
  const repeat = () =>
    send("POST", "analyses", { repeat: id, run: other || undefined, machine }).then(props.onRun);
  const made = (data?.state === "done" ? outputs : []).flatMap<{ path: string; type: string }>(
    (output) => (output.type === "images" ? filesLike(data, output.path) : output),
  );
  const runs = props.runs.filter((one) => !one.id.startsWith("analyses/"));

  return (
    <article class="result stack" aria-label={baseName(run)}>
      <header class="row">
        <h3 class="clip">{name}</h3>
        {data && <Badge state={data.state} />}
        <small class="grow">
          {moment(created)}
          {props.analysis.machine && data?.host && ` on ${data.host}`}
        </small>
        <LinkButton icon={ScrollText} href={link("run", { id: run })}>
          Log
        </LinkButton>
        {isOwner() && (
          <Button icon={Repeat} onClick={() => setOther("")}>
            Repeat
          </Button>
        )}
      </header>
      <div class="row wrap">
        {Object.entries(inputs).map(([input, value]) => (
          <code key={input}>
            {input} = {String(value)}
          </code>
        ))}
      </div>
      <Failure error={error} />
      {!!made.length && <Files files={made.filter(({ type }) => type !== "data")} />}
      {made
        .filter(({ type }) => type === "data")
        .map(({ path }) => (
          <a key={path} class="name" href={datasetLink(path)}>
            <ChartLine size={15} />
            {baseName(path)}
          </a>
        ))}
      {other !== undefined && (
        <FormDialog
          title={`Repeat ${name}`}
          action="Run"
          onSubmit={repeat}
          onClose={() => setOther(undefined)}
        >
          <Field
            label="On the data of"
            hint="Each data set gives way to that run's of the same name."
          >
            <Select
              value={other}
              choices={[["", "the same run"], ...runs.map((one) => one.id)]}
              onChange={setOther}
            />
          </Field>
          <MachineField value={machine} onChange={setMachine} />
        </FormDialog>
      )}
    </article>
  );
}
