import { Database, ListChecks, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { isOwner, session } from "../api/client";
import { useCollection, useTicks } from "../api/live";
import { useRunList } from "../api/runs";
import type { RunRow } from "../api/types";
import { link } from "../shell/route";
import { LinkButton, SearchBox, Switch } from "../ui/controls";
import { baseName, duration, matches, moment } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { Badge, Empty, Loaded, Notice, toneOf } from "../ui/states";
import { Table } from "../ui/Table";
import { DatasetTable } from "./DatasetTable";
import { TaskBar } from "./TaskBar";

const FILTERS = [
  ["", "All"],
  ["active", "Running"],
  ["good", "Done"],
  ["bad", "Failed"],
] as const;

export const tookOf = ({ state, started, ended }: RunRow): string =>
  ended || state === "running" ? duration(started, ended) : "";

function RunTable({ runs, notesOf }: { runs: RunRow[]; notesOf(run: string): string[] }) {
  useTicks(
    1000,
    runs.some(({ state }) => state === "running"),
  );
  const name = ({ id, name }: RunRow) => (
    <a class="name" href={link("run", { id })} title={id}>
      {name}
    </a>
  );
  return (
    <Table
      label="Runs"
      rows={runs}
      columns={[
        ["Run", name],
        ["State", ({ state }) => <Badge state={state} />],
        ["Tasks", ({ tasks }) => tasks && <TaskBar tasks={tasks} />],
        ["Workflow", ({ workflow }) => workflow, "muted"],
        ["Started", ({ started }) => moment(started), "muted"],
        ["Took", tookOf, "number"],
        ["Last note", ({ id, error }) => error ?? notesOf(id).at(-1), "muted long"],
      ]}
    />
  );
}

export function RunsPage() {
  const [typed, setTyped] = useState("");
  const [tone, setTone] = useState("");
  const list = useRunList();
  const notes = useCollection("notes").data ?? [];
  const notesOf = (id: string) =>
    notes.filter(({ run, data }) => run === id || data === id).map(({ text }) => text);

  const runs = (list.data?.runs ?? []).filter(
    ({ id, workflow, host, state }) =>
      (!tone || toneOf(state) === tone) &&
      matches(typed, id, workflow, host, state, ...notesOf(id)),
  );
  const datasets = (list.data?.datasets ?? []).filter(({ id, format }) =>
    matches(typed, id, format, ...notesOf(id)),
  );
  const actions = (
    <>
      <SearchBox label="Search runs, data and notes" value={typed} onChange={setTyped} />
      {isOwner() && (
        <LinkButton icon={Plus} href={link("editor", { new: 1 })}>
          New workflow
        </LinkButton>
      )}
    </>
  );
  const folder = session.value?.folder;

  return (
    <Page
      title="Runs and data"
      about={folder ? `In ${baseName(folder) || folder}` : "Shared with you"}
      actions={actions}
    >
      <Loaded query={list}>
        {(all) => (
          <>
            {all.truncated && (
              <Notice>
                The folder is too large to list in full. Explore opens the rest by name.
              </Notice>
            )}
            <Card
              title="Runs"
              about={runs.length || ""}
              actions={
                !!all.runs.length && (
                  <Switch label="State" value={tone} choices={FILTERS} onChange={setTone} />
                )
              }
            >
              {runs.length ? (
                <RunTable {...{ runs, notesOf }} />
              ) : (
                <Empty icon={ListChecks} title={all.runs.length ? "No run matches" : "No runs yet"}>
                  {!all.runs.length && isOwner() && (
                    <p>
                      Each <code>weir run</code> in this folder appears here as it starts.
                    </p>
                  )}
                </Empty>
              )}
            </Card>
            <Card title="Data sets" about={datasets.length || ""}>
              {datasets.length ? (
                <DatasetTable datasets={datasets} />
              ) : (
                <Empty
                  icon={Database}
                  title={all.datasets.length ? "No data set matches" : "No data yet"}
                >
                  {!all.datasets.length && (
                    <p>Weir, NetCDF, HDF5 and BP files, streams and pools are listed here.</p>
                  )}
                </Empty>
              )}
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
