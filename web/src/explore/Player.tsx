import { ChevronLeft, ChevronRight, Pause, Play, Square, Video } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { placeOf, type Note } from "../notes/Notes";
import { Button, NumberInput, Select } from "../ui/controls";
import { useKeys } from "../ui/keys";
import { Badge } from "../ui/states";
import { toastFailure } from "../ui/toast";
import { allSteps, isLive, playing } from "./catalog";
import { goTo, play, presentStep, rate, record, recording, stop } from "./playback";
import { step } from "./view";

const RATES = [1, 2, 5, 10, 20, 60].map((count) => [count, `${count} a second`] as const);

export function Player({ notes }: { notes: Note[] }) {
  const subtitles = notes.flatMap((note) =>
    note.step == null
      ? []
      : { step: note.step, text: `${placeOf(note)} · ${note.author}: ${note.text}` },
  );
  const [first, last] = allSteps.value ?? [0, 0];
  const at = presentStep();
  const toggle = () => (playing.value ? stop() : last > first && void play());
  useKeys({
    " ": toggle,
    ArrowLeft: () => goTo(presentStep() - 1),
    ArrowRight: () => goTo(presentStep() + 1),
    Home: () => goTo(first),
    End: () => goTo(undefined),
  });
  useEffect(() => stop, []);
  if (last === first && !(isLive.value && allSteps.value)) return null;

  return (
    <div class="player" role="group" aria-label="Steps">
      <Button quiet icon={ChevronLeft} label="Previous step" onClick={() => goTo(at - 1)} />
      <Button
        primary
        icon={playing.value ? Pause : Play}
        label={playing.value ? "Pause" : "Play"}
        onClick={toggle}
      />
      <Button quiet icon={ChevronRight} label="Next step" onClick={() => goTo(at + 1)} />
      <div class="track">
        <input
          type="range"
          aria-label="Step slider"
          {...{ min: first, max: last, value: at }}
          onInput={(event) => goTo(event.currentTarget.valueAsNumber)}
        />
        {[...new Set(subtitles.map((one) => one.step))]
          .filter((mark) => mark >= first && mark <= last)
          .map((mark) => (
            <button
              key={mark}
              class="mark"
              title={`A note on step ${mark}`}
              style={{ "--at": (mark - first) / (last - first || 1) }}
              onClick={() => goTo(mark)}
            />
          ))}
      </div>
      <NumberInput whole label="Step" min={first} max={last} value={at} onChange={goTo} />
      <span class="muted">of {last}</span>
      {isLive.value &&
        (step.value === undefined ? (
          <Badge state="live" />
        ) : (
          <Button onClick={() => goTo(undefined)}>Follow</Button>
        ))}
      <Select
        label="Speed"
        value={rate.value}
        choices={RATES}
        onChange={(value) => (rate.value = value)}
      />
      {recording.value ? (
        <Button icon={Square} onClick={stop}>
          Stop and save
        </Button>
      ) : (
        <Button
          quiet
          icon={Video}
          label="Record a movie"
          onClick={() => record(subtitles).catch(toastFailure)}
        />
      )}
    </div>
  );
}
