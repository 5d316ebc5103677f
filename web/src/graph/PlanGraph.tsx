import type { Plan, Run } from "../api/types";
import { TaskBar } from "../runs/TaskBar";
import { counted } from "../ui/format";
import { Badge, toneOf } from "../ui/states";
import { Graph } from "./lazyGraph";

const FLOWING = ["stream", "pool", "step", "boundary"];

/** A workflow's modules and what joins them; with `states`, how far each has come. */
export function PlanGraph(props: {
  plan: Plan;
  states?: Run["modules"];
  selected?: string;
  onSelect(module: string): void;
}) {
  const { plan, states, selected, onSelect } = props;
  const nodes = plan.modules.map(({ name, launcher, size, each_step }) => {
    const { state, tasks } = states?.find((module) => module.name === name) ?? {};
    const how = [launcher, size > 1 && counted(size, "rank"), each_step && "each step"];
    const about = how.filter(Boolean).join(" · ");
    const content = (
      <>
        <span class="row">
          <strong class="clip grow">{name}</strong>
          {state && <Badge state={state} />}
        </span>
        {tasks ? <TaskBar tasks={tasks} /> : <small class="clip">{about}</small>}
      </>
    );
    return { id: name, tone: toneOf(state ?? ""), title: `${name}\n${about}`, content };
  });
  const edges = plan.edges.map(({ from, to, kind, label }) => ({
    ...{ from, to, dashed: FLOWING.includes(kind) },
    label: label || (FLOWING.includes(kind) ? kind : ""),
  }));
  return <Graph label="Modules" {...{ nodes, edges, selected, onSelect }} />;
}
