import { Database, History, Images } from "lucide-preact";
import { useState } from "preact/hooks";
import { useCollection, useTicks } from "../api/live";
import { useRun } from "../api/runs";
import type { Run } from "../api/types";
import { datasetLink } from "../explore/view";
import { PlanGraph } from "../graph/PlanGraph";
import { Notes, placeOf, type Note } from "../notes/Notes";
import { route } from "../shell/route";
import { Button, Switch } from "../ui/controls";
import { baseName, moment } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { Badge, Empty, Failure, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { Attempts } from "./Attempts";
import { DatasetTable } from "./DatasetTable";
import { Files } from "./Files";
import { Log } from "./Log";
import { RunActions } from "./RunActions";
import { tookOf } from "./RunsPage";
import { TaskBar } from "./TaskBar";

function noteLink(note: Note) {
  return note.data && <a href={datasetLink(note.data, note.var, note.step)}>{placeOf(note)}</a>;
}

function Details({ run, module, onAll }: { run: Run; module?: string; onAll(): void }) {
  const [tab, setTab] = useState("logs");
  const notes = useCollection("notes");
  const ofModule = <T extends { module?: string }>(items: T[] = []) =>
    items.filter((item) => !module || item.module === module);
  const [datasets, files, events] = [ofModule(run.datasets), ofModule(run.files), run.events ?? []];
  const keep = (note: Note) =>
    note.run === run.id || run.datasets?.some(({ id }) => id === note.data);
  const counts = { Data: datasets, Files: files, Notes: notes.data?.filter(keep), Events: events };
  const tabs = Object.entries(counts).map(
    ([name, items]) =>
      [name.toLowerCase(), items?.length ? `${name} (${items.length})` : name] as const,
  );
  const wanted = Number(route.value.parameters.get("attempt") ?? NaN);

  return (
    <section class="card details">
      <header>
        <Switch
          tabs
          label="Details"
          value={tab}
          choices={[["logs", "Logs"], ...tabs]}
          onChange={setTab}
        />
        <span class="grow" />
        {module && (
          <Button quiet onClick={onAll}>
            Only {module}; show all
          </Button>
        )}
      </header>
      {tab === "logs" && <Attempts key={module} {...{ run, module, wanted }} />}
      {tab === "data" &&
        (datasets.length ? (
          <DatasetTable ofRun datasets={datasets} />
        ) : (
          <Empty icon={Database} title="No data was written" />
        ))}
      {tab === "files" &&
        (files.length ? (
          <Files files={files} />
        ) : (
          <Empty icon={Images} title="No images or other files" />
        ))}
      {tab === "notes" && <Notes {...{ notes, keep }} target={{ run: run.id }} place={noteLink} />}
      {tab === "events" &&
        (events.length ? (
          <Table
            label="Events"
            rows={events}
            columns={[
              ["When", ({ time }) => moment(time), "muted"],
              ["What", ({ text }) => text, "prose"],
            ]}
          />
        ) : (
          !run.log && <Empty icon={History} title="No events" />
        ))}
      {tab === "events" && run.log && (
        <div class="attempts">
          <Log key={run.log} path={run.log} />
        </div>
      )}
    </section>
  );
}

function RunView({ run, error }: { run: Run; error?: string }) {
  const [module, setModule] = useState<string>();
  useTicks(1000, run.state === "running");
  const about = [run.workflow, run.host && `on ${run.host}`, moment(run.started), tookOf(run)];
  const title = (
    <>
      {run.name} <Badge state={run.state} />
    </>
  );
  return (
    <Page
      title={title}
      about={about.filter(Boolean).join(" · ")}
      actions={<RunActions run={run} />}
    >
      <Failure error={error ?? run.error} />
      {run.state === "lost" && (
        <Notice>Its runner has died. Its programs may still run, and Resume finds them.</Notice>
      )}
      {run.truncated && (
        <Notice>
          It has more data, files or events than are listed. <code>weir prov</code> has them all.
        </Notice>
      )}
      {run.plan && (
        <Card title="Modules" actions={run.tasks && <TaskBar tasks={run.tasks} />}>
          <PlanGraph
            plan={run.plan}
            states={run.modules}
            selected={module}
            onSelect={(name) => setModule(name === module ? undefined : name)}
          />
        </Card>
      )}
      <Details {...{ run, module }} onAll={() => setModule(undefined)} />
    </Page>
  );
}

export function RunPage() {
  const id = route.value.parameters.get("id") ?? "";
  const query = useRun(id);
  if (query.data) return <RunView run={query.data} error={query.error} />;
  return (
    <Page title={baseName(id)}>
      <Loaded query={query}>{() => null}</Loaded>
    </Page>
  );
}
