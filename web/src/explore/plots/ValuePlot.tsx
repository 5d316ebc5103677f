import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Point } from "../../api/types";
import type { Pen } from "../../plot/pen";
import { themed } from "../../ui/theme";
import { selectionOf } from "../subject";
import { captionOf, Pending, PlotFrame, type PlotProps } from "./Plot";

export function ValuePlot({ panel, subject, size }: PlotProps) {
  const { inStep, step, shape, refresh, variable } = subject;
  const url = api("point", { ...inStep, step, select: selectionOf(panel, shape) });
  const query = useQuery<Point>(url, { refresh, paced: true });
  if (!query.data) return <Pending {...query} />;

  const text = `${query.data.text ?? "masked"} ${variable?.units ?? ""}`.trim();
  const style = { colour: themed("text"), align: "middle", size: 24 } as const;
  const paint = (pen: Pen) => pen.text(text, size.width / 2, size.height / 2, style);
  return (
    <PlotFrame {...{ panel, query, size, paint }} caption={captionOf(subject, query.data)}>
      <output class={text.length > 40 ? "value long" : "value"}>{text}</output>
    </PlotFrame>
  );
}
