// The editor's changes to a workflow's settings, made in place. Parts are named by their paths.

import type { Json, JsonObject } from "../api/types";
import {
  fullName,
  isGroup,
  isObject,
  modulesOf,
  resolve,
  setsAndGroups,
  setsOf,
  wordsOf,
} from "./structure";
import type { Part } from "./structure";

export function partAt(file: JsonObject, path: string): Part | undefined {
  return [...modulesOf(file), ...setsAndGroups(file)].find((part) => part.path === path);
}

export function assign(settings: JsonObject, key: string, value: Json | undefined): void {
  if (value === undefined) delete settings[key];
  else settings[key] = value;
}

function setWords(settings: JsonObject, key: string, words: string[]): void {
  if (JSON.stringify(words) !== JSON.stringify(wordsOf(settings[key])))
    assign(settings, key, words.length ? words : undefined);
}

function unusedName(stem: string, taken: { name: string }[]): string {
  let number = 1;
  while (taken.some(({ name }) => name === `${stem}${number}`)) number++;
  return `${stem}${number}`;
}

function parentOf(file: JsonObject, part: Part): JsonObject {
  return isGroup(part) ? part.set.settings : (file.workflow as JsonObject);
}

function wordFor(parts: Part[], dependent: Part, target: Part): string {
  return resolve(parts, dependent, target.name)?.path === target.path
    ? target.name
    : fullName(target);
}

/** Makes a change, after which each `depends` still means what it did, or drops what is gone. */
function keepingDependencies<T>(file: JsonObject, change: () => T): T {
  const before = setsAndGroups(file);
  const meant = new Map(
    before.map((part) => [
      part.settings,
      wordsOf(part.settings.depends).map((word) => ({ word, old: resolve(before, part, word) })),
    ]),
  );
  const result = change();
  const parts = setsAndGroups(file);
  for (const part of parts) {
    const words = (meant.get(part.settings) ?? []).flatMap(({ word, old }) => {
      const target = parts.find(({ settings }) => settings === old?.settings);
      if (!old || (target && resolve(parts, part, word) === target)) return word;
      return target ? wordFor(parts, part, target) : [];
    });
    setWords(part.settings, "depends", words);
  }
  return result;
}

/** Removes a set or group, and what that leaves empty. */
function detach(file: JsonObject, part: Part): void {
  delete parentOf(file, part)[part.name];
  const set = setsOf(file).find(({ path }) => isGroup(part) && path === part.set.path);
  if (set && !set.groups.length) detach(file, set);
  if (isObject(file.workflow) && !Object.keys(file.workflow).length) delete file.workflow;
}

/** The set at `path`, or a new one. */
function setFor(file: JsonObject, path: string | undefined): Part {
  const found = setsOf(file).find((set) => set.path === path);
  if (found) return found;
  const name = unusedName("set", setsAndGroups(file));
  const settings = {};
  file.workflow = { ...(isObject(file.workflow) ? file.workflow : {}), [name]: settings };
  return { path: `workflow.${name}`, name, settings };
}

export function addModule(file: JsonObject, settings: JsonObject): string {
  const name = settings.function ? {} : { name: unusedName("module", modulesOf(file)) };
  const modules = Array.isArray(file.modules) ? file.modules : (file.modules = []);
  return `modules.[${modules.push({ ...name, ...settings } as JsonObject) - 1}]`;
}

/** A position in a group's order. */
export interface Slot {
  group: string;
  index: number;
}

/** Puts a module into the group at `target`, or else into a new group of that set or of a new
 * one; and takes it from where it was. Gives the group's path. */
export function placeModule(
  file: JsonObject,
  name: string,
  target?: string,
  index = Infinity,
  from?: Slot,
): string {
  let group = setsAndGroups(file).find((part) => part.path === target && isGroup(part)) as
    Part | undefined;
  if (!group) {
    const set = setFor(file, target);
    const fresh = unusedName("group", setsAndGroups(file));
    group = { path: `${set.path}.${fresh}`, name: fresh, settings: (set.settings[fresh] = {}) };
  }
  group.settings.order = wordsOf(group.settings.order).toSpliced(index, 0, name);
  const pushed = from?.group === group.path && index <= from.index;
  if (from) takeModule(file, { ...from, index: from.index + (pushed ? 1 : 0) });
  return group.path;
}

export function takeModule(file: JsonObject, { group: path, index }: Slot): void {
  const group = partAt(file, path);
  if (!group) return;
  const order = wordsOf(group.settings.order).toSpliced(index, 1);
  if (order.length) group.settings.order = order;
  else keepingDependencies(file, () => detach(file, group));
}

/** To the set at `target`, or to a new one. Gives its new path. */
export function moveGroup(file: JsonObject, path: string, target?: string): string {
  const group = partAt(file, path);
  if (!group || !isGroup(group) || group.set.path === target) return path;
  return keepingDependencies(file, () => {
    const set = setFor(file, target);
    const taken = Object.hasOwn(set.settings, group.name);
    const name = taken ? unusedName(group.name, setsAndGroups(file)) : group.name;
    set.settings[name] = group.settings;
    detach(file, group);
    return `${set.path}.${name}`;
  });
}

export function setDependency(file: JsonObject, path: string, on: string, wanted: boolean): void {
  const parts = setsAndGroups(file);
  const [dependent, target] = [path, on].map((one) => parts.find((part) => part.path === one));
  if (!dependent || !target || dependent === target) return;
  const others = wordsOf(dependent.settings.depends).filter(
    (word) => resolve(parts, dependent, word) !== target,
  );
  setWords(
    dependent.settings,
    "depends",
    wanted ? [...others, wordFor(parts, dependent, target)] : others,
  );
}

/** Where modules are named: `replacement` has the new name, or nothing. */
function replaceMentions(file: JsonObject, name: string, replacement: string[]): void {
  const replace = (settings: JsonObject, key: string) =>
    setWords(
      settings,
      key,
      wordsOf(settings[key]).flatMap((word) => (word === name ? replacement : word)),
    );
  for (const { settings } of modulesOf(file)) replace(settings, "depends");
  keepingDependencies(file, () => {
    for (const group of setsAndGroups(file).filter(isGroup)) {
      if (!wordsOf(group.settings.order).includes(name)) continue;
      replace(group.settings, "order");
      if (!group.settings.order) detach(file, group);
    }
  });
}

export const isModule = ({ path }: Part): boolean => path.startsWith("modules");

/** Gives the part's new path. Throws if it cannot have that name. */
export function renamePart(file: JsonObject, path: string, name: string): string {
  const part = partAt(file, path);
  if (!part || part.name === name) return path;
  if (isModule(part)) {
    const names = modulesOf(file).map((module) => module.name);
    if (!name || names.includes(name)) throw new Error("A module needs a name of its own.");
    part.settings.name = name;
    if (names.indexOf(part.name) === names.lastIndexOf(part.name))
      replaceMentions(file, part.name, [name]);
    return path;
  }
  const parent = parentOf(file, part);
  if (!/^[A-Za-z][\w-]*$/.test(name))
    throw new Error("Use letters, digits, _ and -, starting with a letter.");
  if (Object.hasOwn(parent, name) || /^(sweep|when|until|depends|num_set_runs)$/.test(name))
    throw new Error("That name is taken.");
  keepingDependencies(file, () => {
    for (const [key, value] of Object.entries(parent)) {
      delete parent[key]; // and put back, so that the order stays
      parent[key === part.name ? name : key] = value;
    }
  });
  return path.slice(0, -part.name.length) + name;
}

export function removePart(file: JsonObject, path: string): void {
  const part = partAt(file, path);
  if (!part) return;
  if (!isModule(part)) return keepingDependencies(file, () => detach(file, part));
  file.modules = (file.modules as Json[]).filter((module) => module !== part.settings);
  if (!modulesOf(file).some(({ name }) => name === part.name)) replaceMentions(file, part.name, []);
}
