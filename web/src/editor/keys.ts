// The settings that the inspector offers, and how each is typed. docs/workflows.md explains them.

import type { Json } from "../api/types";
import { joinWords, splitWords } from "../ui/words";
import { isObject, wordsOf } from "./structure";

export interface Notation {
  /** Gives nothing for a value that it cannot show whole. */
  show(value: Json): string | undefined;
  /** Throws if the text has no such value. */
  read(text: string): Json;
  lines?: boolean;
  choices?: string[];
}

export interface Key {
  name: string;
  label: string;
  notation: Notation;
  example?: string;
  /** Shown even when it is not set. */
  usual?: boolean;
}

const isText = (value: Json) => typeof value === "string";
const isLine = (value: Json) => typeof value === "string" && !/[\r\n]/.test(value);

const TEXT: Notation = {
  show: (value) => (isLine(value) ? `${value}` : undefined),
  read: (text) => text,
};

const COUNT: Notation = {
  show: (value) => (typeof value === "number" ? `${value}` : undefined),
  read(text) {
    if (!/^\d+$/.test(text.trim())) throw new Error("A whole number is needed.");
    return Number(text);
  },
};

const WORDS: Notation = {
  show: (value) => ([value].flat().every(isLine) ? joinWords(wordsOf(value)) : undefined),
  read: splitWords,
};

/** A line for each item: all of them `name = value`, or none. */
const PAIRS: Notation = {
  lines: true,
  show(value) {
    const items = isObject(value) ? Object.values(value) : [value].flat();
    if (!items.every((item) => isText(item) && /^\S(.*\S)?$/.test(item))) return undefined;
    return (isObject(value) ? Object.entries(value).map((pair) => pair.join(" = ")) : items).join(
      "\n",
    );
  },
  read(text) {
    const lines = text.split("\n").flatMap((line) => line.trim() || []);
    const pairs = lines
      .flatMap((line) => [/^([A-Za-z][\w-]*)\s*=\s*(.*)$/.exec(line)?.slice(1)])
      .filter((pair) => !!pair);
    if (pairs.length && pairs.length < lines.length)
      throw new Error("Give every line a name, or none.");
    const twice = pairs.find(([name], index) => pairs.findIndex(([one]) => one === name) < index);
    if (twice) throw new Error(`Two lines are named ${twice[0]}; rename one.`);
    return pairs.length ? (Object.fromEntries(pairs) as Json) : lines;
  },
};

export const ANY: Notation = {
  lines: true,
  show: (value) =>
    JSON.stringify(value).replace(/("(?:[^"\\]|\\.)*")|[,:]/g, (mark, text) => text ?? `${mark} `),
  read: (text) => JSON.parse(text) as Json,
};

const oneOf = (choices: string): Notation => ({ ...TEXT, choices: choices.split(" ") });

const key = (name: string, label: string, notation: Notation, example?: string): Key => ({
  name,
  label,
  notation,
  example,
});
const usual = (...parts: Parameters<typeof key>): Key => ({ ...key(...parts), usual: true });

const WHEN = key("when", "Only when", TEXT, "max(T) > 100");
const SWEEP = key("sweep", "Sweep", ANY, '{"n": [64, 128]}');
const LOOP = [WHEN, key("until", "Repeat until", TEXT, "sim:residual < 1e-6"), SWEEP];

const MODULE = [
  usual("size", "Ranks", COUNT, "1"),
  usual("inputs", "Inputs", PAIRS, "run.weir"),
  usual("outputs", "Outputs", PAIRS, "fields = stream:live, run.weir"),
  usual("launcher", "Launcher", oneOf("local mpi srun sbatch ssh")),
  key("host", "Host", TEXT),
  key("launcher_command", "Launcher's command", WORDS, "ssh -p 2222"),
  key("each_step", "For each step of", TEXT, "run.weir"),
  WHEN,
  key("depends", "After the modules", WORDS),
  SWEEP,
  key("cores", "Cores a rank", COUNT, "1"),
  key("folder", "Working folder", TEXT),
  key("environment", "Environment", PAIRS, "OMP_NUM_THREADS = 2"),
  key("retries", "Retries", COUNT, "0"),
  key("retry_delay", "Delay before a retry", TEXT, "1s"),
  key("time_limit", "Time limit", TEXT, "1h"),
  key("on_failure", "On failure", oneOf("stop abort ignore")),
  key("rules", "Rules", ANY, '[{"when": "max(T) > 100", "steer": {"dt": 0.01}}]'),
];

export const KEYS = {
  file: [
    usual("cores", "Cores", COUNT, "all"),
    usual("num_shared_bc", "Size of the shared boundary", COUNT, "0"),
    usual("tuple_space_size", "Tuple servers", COUNT, "0"),
    key("driver", "Driver", TEXT, "./driver"),
    key("defaults", "Defaults for modules", ANY, '{"launcher": "srun"}'),
    key("pools", "Pools", ANY, '[{"path": "/p", "memory": "1GiB"}]'),
    key("hooks", "Hooks", ANY, '[{"on": ["failure"], "command": ["./notify"]}]'),
  ],
  program: [usual("command", "Command", WORDS, "./heat 256 'a b'"), ...MODULE],
  function: [
    usual("function", "Function", TEXT),
    usual("args", "Arguments", WORDS),
    usual("libtype", "Linked", oneOf("static dynamic")),
    usual("library", "Library", TEXT),
    usual("shared_bc_read", "Boundary ranges read", ANY, "[[500, 999]]"),
    usual("shared_bc_write", "Boundary ranges written", ANY, "[[0, 499]]"),
    ...MODULE.map((one) => ({ ...one, usual: one.name === "size" })),
  ],
  set: [usual("num_set_runs", "Runs", COUNT, "1"), ...LOOP],
  group: [
    usual("order", "Modules, in order", WORDS),
    usual("iterations", "Iterations", COUNT, "1"),
    ...LOOP,
  ],
};
