// Boxes joined by arrows, laid out from left to right.

import { Graph as Model, layout } from "@dagrejs/dagre";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Arrowhead } from "./Arrowhead";

const BOX = { width: 168, height: 62 };
const LETTER = 6.2;
const LONGEST_LABEL = 22;

export interface GraphProps {
  label: string;
  nodes: { id: string; tone?: string; title?: string; content: ComponentChildren }[];
  edges: { from: string; to: string; label: string; dashed?: boolean }[];
  selected?: string;
  onSelect?(id: string): void;
}

type Spot = { x: number; y: number };
type Shape = [ids: string[], edges: [from: string, to: string, label: string][]];

const shortened = (label: string) =>
  label.length > LONGEST_LABEL ? `…${label.slice(1 - LONGEST_LABEL)}` : label;

function arrange([ids, edges]: Shape) {
  const model = new Model({ multigraph: true });
  model.setGraph({ rankdir: "LR", nodesep: 18, ranksep: 44, marginx: 16, marginy: 16 });
  // Numbered, since the library keeps its nodes as the keys of an object.
  const keys = new Map(ids.map((id, index) => [id, `${index}`]));
  for (const key of keys.values()) model.setNode(key, { ...BOX });
  const lines = edges.map(([from, to, label], index) => {
    const line = { width: label.length * LETTER, height: 16, labelpos: "c", points: [] as Spot[] };
    model.setEdge(keys.get(from)!, keys.get(to)!, line, `${index}`);
    return line as typeof line & Partial<Spot>;
  });
  layout(model);
  const { width, height } = model.graph() as typeof BOX;
  return { width, height, lines, boxes: ids.map((_, index) => model.node(`${index}`) as Spot) };
}

function curveThrough([first, ...rest]: Spot[]): string {
  const bends = rest.map(({ x, y }, index) => {
    const next = rest[index + 1];
    return next ? `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}` : `L${x},${y}`;
  });
  return `M${first?.x},${first?.y} ${bends.join(" ")}`;
}

export default function Graph({ label, nodes, edges: given, selected, onSelect }: GraphProps) {
  const ids = new Set(nodes.map(({ id }) => id));
  const edges = given.filter(({ from, to }) => ids.has(from) && ids.has(to));
  // States change often, and the shape hardly ever.
  const shape = JSON.stringify([
    [...ids],
    edges.map((edge) => [edge.from, edge.to, shortened(edge.label)]),
  ]);
  const { width, height, lines, boxes } = useMemo(
    () => arrange(JSON.parse(shape) as Shape),
    [shape],
  );

  return (
    <div class="graph" role="group" aria-label={label}>
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg class="arrows" {...{ width, height }}>
          <Arrowhead />
          {lines.map(({ points, x, y }, index) => (
            <g key={index}>
              <path
                class={edges[index]?.dashed ? "arrow dashed" : "arrow"}
                d={curveThrough(points)}
              />
              <text {...{ x, y }}>
                <title>{edges[index]?.label}</title>
                {shortened(edges[index]?.label ?? "")}
              </text>
            </g>
          ))}
        </svg>
        {nodes.map(({ id, tone = "plain", title, content }, index) => (
          <button
            key={id}
            class={`node ${tone}`}
            title={title}
            aria-pressed={id === selected}
            style={{
              left: `${boxes[index]!.x - BOX.width / 2}px`,
              top: `${boxes[index]!.y - BOX.height / 2}px`,
              width: `${BOX.width}px`,
              height: `${BOX.height}px`,
            }}
            onClick={() => onSelect?.(id)}
          >
            {content}
          </button>
        ))}
      </div>
    </div>
  );
}
