import { Database, FileBox, GitFork, Radio } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Dataset } from "../api/types";
import { datasetLink } from "../explore/view";
import { LineageDialog } from "../graph/LineageDialog";
import { Button } from "../ui/controls";
import { moment } from "../ui/format";
import { Badge } from "../ui/states";
import { Table, type Column } from "../ui/Table";

const ICONS = { file: FileBox, stream: Radio, pool: Database };
const FORMATS: Record<string, string> = {
  weir: "Weir",
  netcdf: "NetCDF",
  hdf5: "HDF5",
  bp: "ADIOS BP",
};

function Name({ id, kind, replaced }: Dataset) {
  const Icon = ICONS[kind];
  return (
    <span class="row">
      <a class="name" href={datasetLink(id)}>
        <Icon size={15} />
        {id}
      </a>
      {replaced && <Badge state="replaced">has another run's data</Badge>}
    </span>
  );
}

export function DatasetTable({ datasets, ofRun }: { datasets: Dataset[]; ofRun?: boolean }) {
  const [traced, trace] = useState<string>();
  const columns: Column<Dataset>[] = [
    ["Name", (dataset) => <Name {...dataset} />],
    ["Format", ({ format }) => FORMATS[format] ?? format],
    ofRun
      ? ["Written by", ({ module }) => module]
      : ["Changed", ({ modified }) => moment(modified), "muted"],
    [
      "",
      ({ id }) => (
        <Button quiet icon={GitFork} label={`Lineage of ${id}`} onClick={() => trace(id)} />
      ),
      "actions",
    ],
  ];
  return (
    <>
      <Table label="Data sets" rows={datasets} columns={columns} />
      {traced && <LineageDialog of={{ data: traced }} onClose={() => trace(undefined)} />}
    </>
  );
}
