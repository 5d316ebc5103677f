// Draws the dependencies over the boxes of the sets and groups that it holds.

import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { JsonObject } from "../api/types";
import { Arrowhead } from "../graph/Arrowhead";
import type { Box, Point } from "../plot/pen";
import { useSize } from "../ui/size";
import { setDependency } from "./changes";
import { draft, edit } from "./draft";
import { dragged } from "./dragging";
import { causesOf, dependenciesOf, setsAndGroups, type Part } from "./structure";

/** How far below a box's top its handle is. */
const HANDLE = 17;

/** From a box's handle to the left side of what lies after it, or else around to its top. */
function curveBetween(from: Box, to: Box): { d: string; middle: Point } {
  const [x0, y0] = [from.left + from.width, from.top + HANDLE];
  if (to.left >= x0 || !to.width) {
    const [x, y] = [(x0 + to.left) / 2, to.top + HANDLE];
    return { d: `M${x0},${y0} C${x},${y0} ${x},${y} ${to.left},${y}`, middle: [x, (y0 + y) / 2] };
  }
  const [out, lane, x1] = [x0 + 18, to.top - 10, to.left + to.width - 40];
  const turn = Math.sign(lane - y0) * 8;
  const d = `M${x0},${y0} H${out - 8} q8,0 8,${turn} V${lane - turn} q0,${turn} -8,${turn}
    H${x1 + 8} q-8,0 -8,8 V${to.top}`;
  return { d, middle: [out, (y0 + lane) / 2] };
}

export function Arrows({ file, children }: { file: JsonObject; children: ComponentChildren }) {
  const [sheet, size] = useSize();
  const [boxes, setBoxes] = useState(new Map<string | undefined, Box>());
  const [pointer, setPointer] = useState<Box>();
  const within = ({ left, top, width, height }: Box): Box => {
    const origin = sheet.current!.getBoundingClientRect();
    return { left: left - origin.left, top: top - origin.top, width, height };
  };
  useLayoutEffect(() => {
    const elements = [...sheet.current!.querySelectorAll<HTMLElement>("[data-part]")];
    setBoxes(
      new Map(elements.map((one) => [one.dataset.part, within(one.getBoundingClientRect())])),
    );
    // eslint-disable-next-line hooks/exhaustive-deps -- the boxes move when these change
  }, [children, size]);

  const parts = setsAndGroups(file);
  const arrows = parts.flatMap((part) =>
    dependenciesOf(parts, part).flatMap((cause) => {
      const [from, to] = [boxes.get(cause.path), boxes.get(part.path)];
      return from && to ? { part, cause, ...curveBetween(from, to) } : [];
    }),
  );
  const inCycle = (part: Part, cause: Part) =>
    draft.value?.problems.length && causesOf(parts, cause).has(part.path);
  const start = dragged.value?.kind === "arrow" && boxes.get(dragged.value.path);
  const follow = ({ clientX: left, clientY }: DragEvent) =>
    start && setPointer(within({ left, top: clientY - HANDLE, width: 0, height: 0 }));

  return (
    <div ref={sheet} class="sheet" onDragOver={follow} onDragEnd={() => setPointer(undefined)}>
      {children}
      <svg class="arrows">
        <Arrowhead />
        {arrows.map(({ d, part, cause }, index) => (
          <path key={index} class={inCycle(part, cause) ? "arrow invalid" : "arrow"} d={d} />
        ))}
        {start && pointer && <path class="arrow dashed" d={curveBetween(start, pointer).d} />}
      </svg>
      {arrows.map(({ part, cause, middle: [x, y] }, index) => (
        <button
          key={index}
          class="cut"
          title={`${part.name} waits for ${cause.name}: remove`}
          style={{ left: `${x}px`, top: `${y}px` }}
          onClick={() => edit((settings) => setDependency(settings, part.path, cause.path, false))}
        >
          <X size={12} />
        </button>
      ))}
    </div>
  );
}
