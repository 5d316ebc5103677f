// A workflow's modules, sets and groups, read from its settings. These may hold any mistake.

import type { Json, JsonObject } from "../api/types";
import { baseName } from "../ui/format";

/** A module, set or group. */
export interface Part {
  /** Its place as the server names it in a problem, such as workflow.set1.group1. */
  path: string;
  name: string;
  settings: JsonObject;
}

export interface SetPart extends Part {
  groups: GroupPart[];
}

export interface GroupPart extends Part {
  set: Part;
}

export const isObject = (value: Json | undefined): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** One text counts as a list of one. */
export function wordsOf(value: Json | undefined): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

export function modulesOf(file: JsonObject): Part[] {
  return (Array.isArray(file.modules) ? file.modules : []).flatMap((settings, index) => {
    if (!isObject(settings)) return [];
    const name =
      wordsOf(settings.name ?? settings.function)[0] ??
      baseName(wordsOf(settings.command)[0] ?? "");
    return { path: `modules.[${index}]`, name, settings };
  });
}

function partsOf(parent: Json | undefined, path: string): Part[] {
  return Object.entries(isObject(parent) ? parent : {}).flatMap(([name, settings]) =>
    isObject(settings) ? { path: `${path}.${name}`, name, settings } : [],
  );
}

export function setsOf(file: JsonObject): SetPart[] {
  return partsOf(file.workflow, "workflow").map((set) => {
    const groups = partsOf(set.settings, set.path).filter(({ name }) => name !== "sweep");
    return { ...set, groups: groups.map((group) => ({ ...group, set })) };
  });
}

export function setsAndGroups(file: JsonObject): (SetPart | GroupPart)[] {
  return setsOf(file).flatMap((set) => [set, ...set.groups]);
}

export const isGroup = (part: Part): part is GroupPart => "set" in part;

export const fullName = (part: Part): string => part.path.replace(/^workflow\./, "");

/** What a word of `depends` stands for, as the runner reads it: a group of the same set first. */
export function resolve(parts: Part[], dependent: Part, word: string): Part | undefined {
  const near =
    isGroup(dependent) && parts.find(({ path }) => path === `${dependent.set.path}.${word}`);
  const named = parts.filter((part) => part.name === word || fullName(part) === word);
  return near || (named.length === 1 ? named[0] : undefined);
}

export function dependenciesOf(parts: Part[], dependent: Part): Part[] {
  return wordsOf(dependent.settings.depends).flatMap(
    (word) => resolve(parts, dependent, word) ?? [],
  );
}

/** A set's groups in columns, each after those that it waits for. */
export function stagesOf(parts: Part[], set: SetPart): GroupPart[][] {
  const stages = [];
  for (let left = set.groups; left.length;) {
    const waiting = new Set(left.map(({ path }) => path));
    const free = left.filter(
      (group) => !dependenciesOf(parts, group).some(({ path }) => waiting.has(path)),
    );
    const stage = free.length ? free : left.slice(0, 1); // a cycle has none that is free
    stages.push(stage);
    left = left.filter((group) => !stage.includes(group));
  }
  return stages;
}

/** The paths of all that a part waits for, directly or not. */
export function causesOf(parts: Part[], dependent: Part): Set<string> {
  const found = new Set(dependenciesOf(parts, dependent));
  for (const part of found) for (const cause of dependenciesOf(parts, part)) found.add(cause);
  return new Set([...found].map(({ path }) => path));
}
