import type { Run, RunFile } from "../api/types";
import { baseName } from "../ui/format";

/** A run's images, by their path with # for each number in the file's name. Each has a step. */
export function sequencesOf(run: Run | undefined): Map<string, (RunFile & { step: number })[]> {
  const sequences = new Map<string, (RunFile & { step: number })[]>();
  for (const file of run?.files ?? []) {
    if (file.type !== "image") continue;
    const name = baseName(file.path);
    const pattern = file.path.slice(0, -name.length) + name.replace(/\d+/g, "#");
    const images = sequences.get(pattern) ?? [];
    sequences.set(pattern, images);
    images.push({ ...file, step: file.step ?? images.length });
  }
  for (const images of sequences.values()) images.sort((a, b) => a.step - b.step);
  return sequences;
}

/** A run's files whose path is `pattern`, with anything in place of its star. */
export function filesLike(run: Run | undefined, pattern: string): RunFile[] {
  const [start = "", ...rest] = pattern.split("*");
  const end = rest.at(-1) ?? "";
  return (run?.files ?? []).filter(
    ({ path }) => path.startsWith(start) && path.slice(start.length).endsWith(end),
  );
}
