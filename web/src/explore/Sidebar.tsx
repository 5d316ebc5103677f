// The tree of the open data sets' variables, and of the open runs' images.

import { Box, ChartLine, Folder, Grid3x3, Hash, Images, Info, Plus, Type, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { useRun } from "../api/runs";
import type { Listing, Variable } from "../api/types";
import { sequencesOf } from "../runs/sequences";
import { Button, SearchBox } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { baseName, counted, matches } from "../ui/format";
import { Facts } from "../ui/layout";
import { Badge, Failure, Loading } from "../ui/states";
import { useShown } from "../ui/Table";
import { catalog, plotVariable } from "./catalog";
import { addPanel, closeDataset, datasets, runs } from "./view";

const STATES = { live: "live", lost: "writer died", gone: "series only", finished: "" };

interface BranchProps {
  data: string;
  listing: Listing;
  variables: Variable[];
  /** The length of the prefix that all their names share. */
  skip: number;
}

function Leaf({ data, listing, variable, skip }: BranchProps & { variable: Variable }) {
  const { name, type, shape, units, long_name } = variable;
  const Icon = type === "string" ? Type : ([Hash, ChartLine, Grid3x3][shape?.length ?? 0] ?? Box);
  return (
    <li>
      <button
        class="leaf"
        aria-label={`Plot ${name}`}
        title={[name, long_name, units, type].filter(Boolean).join("\n")}
        onClick={() => plotVariable(data, variable, listing)}
      >
        <Icon size={14} />
        <span class="clip grow">{name.slice(skip)}</span>
        <small>
          {variable.kind === "local" ? counted(variable.blocks, "block") : shape?.join("×")}
        </small>
      </button>
    </li>
  );
}

function Branch(props: BranchProps) {
  const folders = new Map<string, Variable[]>();
  const leaves = [];
  for (const variable of props.variables) {
    const folder = /^\/*[^/]+\/(?=.)/.exec(variable.name.slice(props.skip))?.[0];
    if (!folder) leaves.push(variable);
    else if (!folders.get(folder)?.push(variable)) folders.set(folder, [variable]);
  }
  const [shown, more] = useShown([...leaves, ...folders]);
  return (
    <ul>
      {shown.map((item) =>
        Array.isArray(item) ? (
          <Subfolder key={item[0]} {...props} name={item[0]} variables={item[1]} />
        ) : (
          <Leaf key={item.name} {...props} variable={item} />
        ),
      )}
      {more}
    </ul>
  );
}

function Subfolder({ name, ...branch }: BranchProps & { name: string }) {
  const [open, setOpen] = useState(branch.listing.variables.length <= 100);
  return (
    <li>
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Folder size={14} />
          <span class="clip">{name.replaceAll("/", "")}</span>
        </summary>
        {open && <Branch {...branch} skip={branch.skip + name.length} />}
      </details>
    </li>
  );
}

function DatasetTree({ data, filter }: { data: string; filter: string }) {
  const { listing, error, reload } = catalog.value.get(data) ?? {};
  const [telling, setTelling] = useState(false);
  const variables =
    listing?.variables.filter((one) => matches(filter, one.name, one.long_name)) ?? [];
  return (
    <section aria-label={data}>
      <header>
        <h3 class="clip grow" title={data}>
          {data}
        </h3>
        {listing && STATES[listing.state] && (
          <Badge state={listing.state}>{STATES[listing.state]}</Badge>
        )}
        {listing && (
          <Button quiet icon={Info} label={`About ${data}`} onClick={() => setTelling(true)} />
        )}
        <Button quiet icon={X} label={`Close ${data}`} onClick={() => closeDataset(data)} />
      </header>
      <Failure error={error} retry={reload} />
      {!listing && !error && <Loading />}
      {listing && <Branch {...{ data, listing: { ...listing, variables }, variables }} skip={0} />}
      {listing && !variables.length && (
        <p class="muted">{filter ? "No variable matches." : "No variables yet."}</p>
      )}
      {telling && listing && (
        <Dialog title={data} onClose={() => setTelling(false)}>
          <Facts
            facts={[
              ["kind", listing.kind],
              ["state", listing.state],
              ["steps", listing.steps],
              ...Object.entries(listing.attributes),
            ]}
          />
        </Dialog>
      )}
    </section>
  );
}

function ImageTree({ run, filter }: { run: string; filter: string }) {
  const sequences = [...sequencesOf(useRun(run).data)].filter(([pattern]) =>
    matches(filter, pattern),
  );
  if (!sequences.length) return null;
  return (
    <section>
      <header>
        <h3 class="clip grow">Images of {baseName(run)}</h3>
      </header>
      <ul>
        {sequences.map(([pattern, images]) => (
          <li key={pattern}>
            <button
              class="leaf"
              title={pattern}
              onClick={() => addPanel({ kind: "images", run, pattern })}
            >
              <Images size={14} />
              <span class="clip grow">{baseName(pattern)}</span>
              <small>{images.length}</small>
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Sidebar({ onOpen }: { onOpen(): void }) {
  const [filter, setFilter] = useState("");
  return (
    <aside class="sidebar tree" aria-label="Variables">
      <div class="row">
        <SearchBox label="Find a variable" value={filter} onChange={setFilter} />
        <Button icon={Plus} label="Open a data set" onClick={onOpen} />
      </div>
      {datasets.value.map((data) => (
        <DatasetTree key={data} {...{ data, filter }} />
      ))}
      {runs.value.map((run) => (
        <ImageTree key={run} {...{ run, filter }} />
      ))}
    </aside>
  );
}
