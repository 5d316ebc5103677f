import { useRef, useState } from "preact/hooks";
import { api, getArrays } from "../api/client";
import type { Values } from "../api/types";
import { Field, Select } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { catalog, stepIn, usualKind } from "./catalog";
import { addPanel, changePanel, datasets, type Placed } from "./view";

const KEYS = ["+", "-", "*", "/", "^", "(", ")", "<", ">", "pi"];
const FUNCTIONS = "sqrt abs exp log log10 sin cos atan2 hypot min max mean where".split(" ");
const RESERVED = /^(pi|true|false|nan|inf|and|or|not)$/i;
const MOST_KEYS = 40;

function quoted(name: string): string {
  const plain = /^[\p{L}_][\p{L}\d_]*$/u.test(name) && !RESERVED.test(name);
  return plain ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

/** Adds a plot of an expression, or changes that of `panel`. */
export function Calculator({ panel, onClose }: { panel?: Placed; onClose(): void }) {
  const [data, setData] = useState(panel?.data ?? datasets.value[0] ?? "");
  const [expr, setExpr] = useState(panel?.expr ?? "");
  const input = useRef<HTMLInputElement>(null);

  const plot = async () => {
    const { listing } = catalog.value.get(data) ?? {};
    const gone = listing?.state === "gone";
    const step = expr.includes(":") ? null : stepIn(listing); // another data set may end sooner
    const asked = api(gone ? "series" : "values", {
      data,
      expr,
      size: 2,
      step,
      earlier: gone ? null : 1,
    });
    const { full_shape = [] } = await getArrays<Partial<Values>>(asked);
    const kind = usualKind(full_shape, undefined, listing);
    if (panel) changePanel(panel.id, { kind, data, expr, zoom: undefined });
    else addPanel({ kind, data, expr });
  };
  const key = (text: string, typed = text) => {
    const type = () => {
      const field = input.current!;
      field.setRangeText(typed, field.selectionStart ?? 0, field.selectionEnd ?? 0, "end");
      setExpr(field.value);
      field.focus();
    };
    return (
      <button key={text} type="button" tabIndex={-1} onClick={type}>
        {text}
      </button>
    );
  };

  return (
    <FormDialog title="Calculator" action="Plot" onSubmit={plot} onClose={onClose}>
      <Field
        label="Expression"
        hint={'Such as sqrt(u^2 + v^2), or T - "old/run.weir":T between runs'}
      >
        <input
          ref={input}
          class="mono"
          required
          autofocus
          spellcheck={false}
          value={expr}
          onInput={(event) => setExpr(event.currentTarget.value)}
        />
      </Field>
      {datasets.value.length > 1 && (
        <Field label="Plain names are those of">
          <Select value={data} choices={datasets.value} onChange={setData} />
        </Field>
      )}
      <div class="keys">
        {KEYS.map((text) => key(text, /[-+*/<>]/.test(text) ? ` ${text} ` : text))}
      </div>
      <div class="keys">{FUNCTIONS.map((name) => key(name, `${name}(`))}</div>
      {datasets.value.map((source) => (
        <div key={source} class="keys variables">
          <small class="clip">{source}</small>
          {catalog.value
            .get(source)
            ?.listing?.variables.filter(({ type }) => type !== "string")
            .slice(0, MOST_KEYS)
            .map(({ name }) =>
              key(name, (source === data ? "" : `${quoted(source)}:`) + quoted(name)),
            )}
        </div>
      ))}
    </FormDialog>
  );
}
