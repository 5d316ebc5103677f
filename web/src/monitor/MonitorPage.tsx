import { Activity } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useTicks } from "../api/live";
import { useQuery } from "../api/query";
import type { Monitor } from "../api/types";
import { SearchBox, Switch } from "../ui/controls";
import { counted, matches } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { Badge, Empty, Failure, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { MetricChart } from "./MetricChart";
import { extended, isSum, textOf, type Sample } from "./metrics";

const POLL_MS = 2000;
const CHARTED =
  "write_bytes read_bytes operations cpu memory full received_bytes sent_bytes load".split(" ");
const GROUPS = "system filesystem server target host job user project".split(" ");
const MOST_CHARTS = 6;

/** It outlasts a visit to another page. */
let history: Sample[] = [];

/** Figures that are too many for one answer are asked for a group at a time. */
function Metrics({ all }: { all: Monitor }) {
  const groups = GROUPS.filter(
    (group) => all.truncated || all.metrics?.some((one) => one.group === group),
  );
  const [chosen, choose] = useState("system");
  const [filter, setFilter] = useState("");
  const group = groups.includes(chosen) ? chosen : (groups[0] ?? "");
  const part = useQuery<Monitor>(all.truncated ? api("monitor", { group }) : undefined, {
    refresh: all.time,
  });
  const monitor = all.truncated ? part.data : all;
  if (monitor) history = extended(history, monitor);
  const shown = (monitor?.metrics ?? []).filter(
    (one) => one.group === group && matches(filter, one.name, one.metric, one.job, one.user),
  );

  const sums = shown.filter(isSum);
  const names = [...new Set([...CHARTED, ...sums.map(({ metric }) => metric)])];
  const charts = names
    .map((name) => sums.filter(({ metric }) => metric === name))
    .filter(({ length }) => length);
  if (!groups.length) return <Empty icon={Activity} title="No figures yet" />;

  return (
    <>
      <div class="row wrap">
        <Switch label="Sums by" value={group} choices={groups} onChange={choose} />
        <span class="grow" />
        <SearchBox label="Search names and metrics" value={filter} onChange={setFilter} />
      </div>
      <Failure error={part.error ?? monitor?.error} />
      {monitor?.truncated && (
        <Notice>
          This group has more figures than are listed. <code>weir mon status</code> has them all.
        </Notice>
      )}
      <div class="charts">
        {charts.slice(0, MOST_CHARTS).map((some) => (
          <MetricChart key={group + some[0]?.metric} metrics={some} history={history} />
        ))}
      </div>
      <Card title="Latest" about={counted(shown.length, "figure")}>
        <Table
          label="Metrics"
          rows={shown}
          columns={[
            ["Name", ({ name }) => name],
            ["Job", ({ job, user }) => [job, user].filter(Boolean).join(" · "), "muted"],
            ["Metric", ({ metric }) => metric],
            ["Value", (metric) => textOf(metric, metric.value), "number"],
            ["Level", ({ level }) => level && level !== "OK" && <Badge state={level} />],
          ]}
        />
      </Card>
    </>
  );
}

function Overview({ monitor }: { monitor: Monitor }) {
  if (!monitor.available) {
    return (
      <div class="card">
        <Empty icon={Activity} title="No monitor answers">
          <p>{monitor.error}</p>
          <p>
            Start <code>weir mon collect</code> on each node and <code>weir mon serve</code> on one,
            and give <code>weir web</code> their <code>--session</code>.
          </p>
        </Empty>
      </div>
    );
  }
  return (
    <>
      {monitor.alerts?.map((alert) =>
        alert.startsWith("CRITICAL") ? (
          <Failure key={alert} error={alert} />
        ) : (
          <Notice key={alert}>{alert}</Notice>
        ),
      )}
      <Metrics all={monitor} />
    </>
  );
}

export default function MonitorPage() {
  const query = useQuery<Monitor>(api("monitor"), { refresh: useTicks(POLL_MS) });
  const { available, level = "", collectors = 0, missing, age } = query.data ?? {};
  const about = [
    counted(collectors, "collector"),
    missing && `${missing} missing`,
    `gathered ${age?.toFixed(1)} s ago`,
  ];
  return (
    <Page
      title={<>Monitor {available && <Badge state={level}>{level}</Badge>}</>}
      about={
        available
          ? about.filter(Boolean).join(" · ")
          : "The load on file systems and hosts, and the jobs behind it"
      }
    >
      <Loaded query={query}>{(monitor) => <Overview monitor={monitor} />}</Loaded>
    </Page>
  );
}
