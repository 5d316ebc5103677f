// What the server's routes give. docs/dashboard/api.md describes each.

export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export interface Session {
  version: string;
  role: "owner" | "read" | "note";
  name: string | null;
  folder: string | null;
  host: string | null;
}

// ---- Runs ----

export type Tally = Record<
  "waiting" | "running" | "done" | "failed" | "skipped" | "stopped",
  number
>;

export interface RunRow {
  id: string;
  name: string;
  workflow: string | null;
  state: string;
  error?: string;
  started: number | null;
  ended: number | null;
  host: string | null;
  tasks: Tally | null;
}

export interface Dataset {
  id: string;
  name: string;
  kind: "file" | "stream" | "pool";
  format: string;
  modified?: number | null;
  module?: string;
  replaced?: boolean;
}

export interface RunList {
  runs: RunRow[];
  datasets: Dataset[];
  truncated: boolean;
}

export interface Plan {
  modules: { name: string; launcher: string; size: number; each_step: boolean }[];
  edges: { from: string; to: string; kind: string; label: string | null }[];
}

export interface RunFile {
  path: string;
  type: "image" | "text" | "file" | "other";
  module: string;
  step: number | null;
}

export interface Run extends RunRow {
  plan?: Plan | null;
  modules?: { name: string; state: string; tasks: Tally }[];
  datasets?: Dataset[];
  files?: RunFile[];
  log?: string | null;
  events?: { time: number; text: string }[];
  truncated?: boolean;
}

export interface Attempt {
  attempt: number;
  task: string;
  module: string;
  state: string;
  code: number | null;
  signal: number | null;
  started: number | null;
  ended: number | null;
  host: string | null;
  command: string[] | null;
  log: string | null;
}

export interface LineageNode {
  id: string;
  kind: "attempt" | "data" | "file";
  label: string;
  path?: string;
  data?: string;
  run?: string;
  attempt?: number;
  details: Record<string, string>;
}

export interface Lineage {
  nodes: LineageNode[];
  edges: { from: string; to: string; label: string; variables?: string[] | null }[];
  truncated?: boolean;
}

// ---- Data ----

export interface Variable {
  name: string;
  type: string;
  kind: "scalar" | "global" | "local";
  shape: number[] | null;
  blocks: number;
  dimensions: (string | null)[] | null;
  constant: boolean;
  units: string | null;
  long_name: string | null;
  attributes: JsonObject;
}

export interface Named {
  name: string | null;
  units: string | null;
}

export interface Listing {
  kind: Dataset["kind"];
  state: "live" | "finished" | "lost" | "gone";
  first_step: number;
  steps: number;
  step: number | null;
  step_axis: Named | null;
  attributes: JsonObject;
  variables: Variable[];
}

export type Numbers = Float32Array | Float64Array;

export interface Stamped {
  step: number;
  time: number | null;
}

export interface Axis extends Named {
  dimension: number;
  start: number;
  stride: number;
  coordinates: boolean;
}

export interface Values extends Stamped, Named {
  long_name: string | null;
  full_shape: number[];
  shape: number[];
  min: number | null;
  max: number | null;
  axes: Axis[];
  values: Numbers;
  low?: Numbers;
  high?: Numbers;
  [axis: `axis${number}`]: Numbers;
}

export interface Point extends Stamped {
  text: string | null;
}

export interface Series extends Named, Record<"step" | "time" | "min" | "max" | "mean", Numbers> {
  stride: number;
  step_axis: Named | null;
  complete: boolean;
}

export interface Histogram extends Stamped, Named {
  counts: Numbers;
  edges: Numbers;
  below: number;
  above: number;
  masked: number;
}

// ---- Collections ----

export interface Item {
  id: string;
  author: string;
  created: number;
  modified: number;
  editable: boolean;
}

export interface NoteTarget {
  run?: string;
  data?: string;
  var?: string;
  step?: number;
}

export interface Script extends Item {
  name: string;
  description?: string;
  command: string[];
  inputs: ScriptInput[];
  outputs: ScriptOutput[];
  source?: ScriptSource;
  shared?: boolean;
}

export interface ScriptSource {
  file: string;
  text: string;
}

export interface ScriptInput {
  name: string;
  type: string;
  label?: string;
  default?: Json;
  min?: number;
  max?: number;
  choices?: string[];
}

export interface ScriptOutput {
  name: string;
  type: string;
  file: string;
}

export interface Collections {
  notes: Item & NoteTarget & { text: string };
  layouts: Item & { name: string; layout: unknown; run?: string };
  collaborators: Item & { name: string; role: "read" | "note"; runs: string[]; token?: string };
  scripts: Script;
  machines: Item & {
    name: string;
    host: string;
    ssh?: string[];
    folder?: string;
    program?: string;
  };
  analyses: Item & {
    script: string;
    name: string;
    inputs: JsonObject;
    machine?: string;
    run: string;
    outputs: { name: string; type: string; path: string }[];
  };
}

// ---- Workflows ----

export interface Problem {
  line: number;
  setting: string;
  text: string;
}

export interface WorkflowDocument {
  version: string | null;
  text: string;
  settings: JsonObject | null;
  problems: Problem[];
  plan: Plan | null;
  last_run: string | null;
}

export interface FolderEntry {
  name: string;
  path: string;
  folder: boolean;
  executable: boolean;
}

// ---- Machines and the monitor ----

export interface Queue {
  available: boolean;
  error?: string;
  host?: string;
  jobs?: Record<
    "id" | "name" | "user" | "partition" | "state" | "time" | "limit" | "nodes" | "reason",
    string
  >[];
  partitions?: Record<"name" | "available" | "limit" | "nodes" | "state", string>[];
  truncated?: boolean;
}

export interface Metric {
  group: string;
  name: string;
  job?: string;
  user?: string;
  metric: string;
  kind: string;
  level?: string;
  value: number | null;
}

export interface Monitor {
  available: boolean;
  error?: string;
  level: string;
  time: number;
  age: number;
  collectors: number;
  missing: number;
  alerts?: string[];
  metrics?: Metric[];
  truncated?: boolean;
}
