import { ChartLine, Cog, Database, File, GitFork, ScrollText } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useQuery } from "../api/query";
import type { Lineage, LineageNode } from "../api/types";
import { datasetLink } from "../explore/view";
import { link } from "../shell/route";
import { LinkButton, Switch } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Facts } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Graph } from "./lazyGraph";

const MOST_NODES = 150;
const KINDS = {
  attempt: [Cog, "program"],
  data: [Database, "data"],
  file: [File, "file"],
} as const;
const DIRECTIONS = [
  ["up", "What made this?"],
  ["down", "What used this?"],
] as const;

function Details({ node }: { node: LineageNode }) {
  return (
    <div class="stack">
      <div class="row">
        <h3 class="clip grow">{node.label}</h3>
        {node.run && (
          <LinkButton icon={ScrollText} href={link("run", { id: node.run, attempt: node.attempt })}>
            Its run and log
          </LinkButton>
        )}
        {node.data && (
          <LinkButton icon={ChartLine} href={datasetLink(node.data)}>
            Explore
          </LinkButton>
        )}
      </div>
      <Facts facts={Object.entries(node.details)} />
    </div>
  );
}

function Chain({ nodes, edges, truncated }: Lineage) {
  const [chosen, choose] = useState<string>();
  const node =
    nodes.find(({ id }) => id === chosen) ?? nodes.find(({ kind }) => kind === "attempt");
  if (!nodes.length) {
    return (
      <Empty icon={GitFork} title="No run has recorded this">
        <p>
          Lineage is kept for the programs of <code>weir run</code>.
        </p>
      </Empty>
    );
  }
  const boxes = nodes.slice(0, MOST_NODES).map(({ id, kind, label }) => {
    const [Icon, noun] = KINDS[kind];
    const content = (
      <>
        <strong class="clip">{label}</strong>
        <small class="row">
          <Icon size={13} /> {noun}
        </small>
      </>
    );
    return { id, title: label, content, tone: kind === "attempt" ? "active" : "plain" };
  });
  return (
    <>
      {(truncated || nodes.length > MOST_NODES) && (
        <Notice>
          This is only a part of it. <code>weir prov</code> lists it all.
        </Notice>
      )}
      <Graph
        label="Lineage"
        nodes={boxes}
        edges={edges.map((edge) => ({
          ...edge,
          label: edge.variables?.length === 1 ? `${edge.label} ${edge.variables[0]}` : edge.label,
        }))}
        selected={node?.id}
        onSelect={choose}
      />
      {node && <Details node={node} />}
    </>
  );
}

export function LineageDialog(props: {
  of: { data?: string; var?: string; step?: number; path?: string };
  onClose(): void;
}) {
  const [of] = useState(props.of); // as it was, though a live run goes on
  const [direction, setDirection] = useState<"up" | "down">("up");
  const query = useQuery<Lineage>(
    api("lineage", { ...of, direction: direction === "up" ? null : direction }),
  );
  return (
    <Dialog wide title={`Lineage of ${of.var ?? of.path ?? of.data}`} onClose={props.onClose}>
      <Switch label="Direction" value={direction} choices={DIRECTIONS} onChange={setDirection} />
      <Loaded query={query}>{(lineage) => <Chain {...lineage} />}</Loaded>
    </Dialog>
  );
}
