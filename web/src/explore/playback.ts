// Goes through the steps, each once every plot has drawn the one before.

import { signal } from "@preact/signals";
import { pause, settled } from "../api/query";
import type { Figure } from "../plot/figure";
import type { Subtitle } from "../plot/subtitles";
import { saveBlob } from "../ui/save";
import { allSteps, isLive, playing } from "./catalog";
import { figures } from "./plots/Plot";
import { columns, panels, step } from "./view";

/** Steps a second, at most. */
export const rate = signal(10);
export const recording = signal(false);

let turn = 0;

export function stop(): void {
  turn++;
  playing.value = false;
}

/** With no step, follows the newest. */
export function goTo(wanted: number | undefined): void {
  const [first, last] = allSteps.value ?? [0, 0];
  stop();
  step.value = wanted === undefined ? undefined : Math.max(first, Math.min(last, wanted));
}

export const presentStep = (): number => Math.min(step.value ?? Infinity, allSteps.value?.[1] ?? 0);

/** The present step, or the first if that is the last. */
function startingStep(): number {
  const [first, last] = allSteps.value ?? [0, 0];
  return presentStep() < last ? presentStep() : first;
}

export async function play(onStep?: (at: number) => Promise<void>): Promise<void> {
  const mine = ++turn;
  playing.value = true;
  let due = performance.now();
  for (let at = startingStep(); turn === mine; at++) {
    step.value = at;
    await settled();
    await new Promise(requestAnimationFrame);
    await onStep?.(at);
    due = Math.max(due + 1000 / rate.value, performance.now());
    if (due > performance.now()) await pause(due - performance.now());
    if (turn === mine && at >= (allSteps.value?.[1] ?? 0)) goTo(isLive.value ? undefined : at);
  }
}

/** Plays, and saves what the plots showed until it ended or was stopped. */
export async function record(notes: Subtitle[]): Promise<void> {
  const shown = (): Figure[] => panels.value.flatMap(({ id }) => figures.get(id) ?? []);
  if (!shown().length) throw new Error("There is no plot to record yet.");
  recording.value = true;
  try {
    const { startMovie } = await import("../plot/movie");
    const ahead = notes.filter((note) => note.step >= startingStep());
    const movie = await startMovie(shown(), columns.value, rate.value, ahead);
    await play((at) => movie.addFrame(shown(), at));
    const { blob, ending } = await movie.finish();
    saveBlob(blob, `${shown()[0]?.title ?? "plots"}${ending}`);
  } finally {
    stop();
    recording.value = false;
  }
}
