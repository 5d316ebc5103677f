import { Pencil, Plus, Server } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useCollection, useTicks } from "../api/live";
import { useQuery } from "../api/query";
import type { Queue } from "../api/types";
import { Button, SearchBox } from "../ui/controls";
import { DeleteButton } from "../ui/DeleteButton";
import { counted, matches } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { Badge, Empty, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { MachineDialog, type Machine } from "./MachineDialog";

/** Slurm's controller serves a whole site, so it is asked seldom. */
const POLL_MS = 15_000;

function QueueView({ queue, filter }: { queue: Queue; filter: string }) {
  const { available, error, partitions = [] } = queue;
  const jobs = queue.jobs?.filter((job) => matches(filter, ...Object.values(job))) ?? [];
  if (!available) {
    return (
      <Empty icon={Server} title="No Slurm queue">
        <p>{error}</p>
      </Empty>
    );
  }
  return (
    <>
      {queue.truncated && <Notice>Slurm has more rows than are listed here.</Notice>}
      <div class="tiles padded">
        {partitions.map(({ name, state, nodes, limit, available }) => (
          <div key={name + state} class="tile">
            <span class="row">
              <strong class="clip grow">{name}</strong>
              <Badge state={available === "up" ? state : available} />
            </span>
            <small>
              {nodes} {nodes === "1" ? "node" : "nodes"} · time limit {limit}
            </small>
          </div>
        ))}
      </div>
      {jobs.length ? (
        <Table
          label="Jobs"
          rows={jobs}
          columns={[
            ["Job", ({ id }) => id],
            ["Name", ({ name }) => name, "long"],
            ["State", ({ state }) => <Badge state={state} />],
            ["User", ({ user }) => user],
            ["Partition", ({ partition }) => partition, "muted"],
            ["Time", ({ time }) => time, "number"],
            ["Limit", ({ limit }) => limit, "number muted"],
            ["Nodes", ({ nodes }) => nodes, "number"],
            ["Where, or why not", ({ reason }) => reason, "muted long"],
          ]}
        />
      ) : (
        <Empty icon={Server} title={queue.jobs?.length ? "No job matches" : "The queue is empty"} />
      )}
    </>
  );
}

function MachineCard(props: { machine?: Machine; filter: string; actions?: ComponentChildren }) {
  const { machine, filter, actions } = props;
  const query = useQuery<Queue>(api("queue", { machine: machine?.id }), {
    refresh: `${useTicks(POLL_MS)} ${JSON.stringify(machine)}`,
  });
  const jobs = query.data?.available && counted(query.data.jobs?.length ?? 0, "job");
  const about = [machine && `ssh ${machine.host}`, jobs].filter(Boolean).join(" · ");
  return (
    <Card title={machine?.name ?? "This machine"} {...{ about, actions }}>
      <Loaded query={query}>{(queue) => <QueueView {...{ queue, filter }} />}</Loaded>
    </Card>
  );
}

export default function MachinesPage() {
  const machines = useCollection("machines");
  const [filter, setFilter] = useState("");
  const [edited, setEdited] = useState<Partial<Machine>>();
  const actions = (
    <>
      <SearchBox label="Search jobs" value={filter} onChange={setFilter} />
      <Button icon={Plus} onClick={() => setEdited({})}>
        Add a machine
      </Button>
    </>
  );
  const toolsOf = (machine: Machine) => (
    <>
      <Button
        quiet
        icon={Pencil}
        label={`Edit ${machine.name}`}
        onClick={() => setEdited(machine)}
      />
      <DeleteButton
        route={`machines/${machine.id}`}
        what={machine.name}
        verb="Remove"
        onDone={machines.reload}
      />
    </>
  );
  return (
    <Page title="Machines" about="Slurm's queues, here and by ssh" actions={actions}>
      <MachineCard filter={filter} />
      <Loaded query={machines}>
        {(all) =>
          all.map((machine) => (
            <MachineCard key={machine.id} {...{ machine, filter }} actions={toolsOf(machine)} />
          ))
        }
      </Loaded>
      {edited && (
        <MachineDialog
          machine={edited}
          onSaved={machines.reload}
          onClose={() => setEdited(undefined)}
        />
      )}
    </Page>
  );
}
