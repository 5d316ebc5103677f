import type { Tally } from "../api/types";
import { toneOf } from "../ui/states";

const STATES = ["done", "failed", "stopped", "running", "skipped", "waiting"] as const;

export function TaskBar({ tasks }: { tasks: Tally }) {
  const present = STATES.filter((state) => tasks[state] > 0);
  const total = present.reduce((sum, state) => sum + tasks[state], 0);
  return (
    <span class="tasks" title={present.map((state) => `${tasks[state]} ${state}`).join(", ")}>
      <span class="meter">
        {present.map((state) => (
          <i key={state} class={toneOf(state)} style={{ flexGrow: tasks[state] }} />
        ))}
      </span>
      <small>
        {tasks.done}/{total}
      </small>
    </span>
  );
}
