import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./controls";

const PAGE = 100;

export type Column<T> = [heading: string, cell: (row: T) => ComponentChildren, style?: string];

/** Shows a long list a part at a time, so that it costs the page little. */
export function useShown<T>(all: readonly T[], page = PAGE): [T[], ComponentChildren] {
  const [count, setCount] = useState(page);
  const more = all.length > count && (
    <div class="more">
      <Button quiet onClick={() => setCount(count * 2)}>
        Show more ({(all.length - count).toLocaleString()} left)
      </Button>
    </div>
  );
  return [all.slice(0, count), more];
}

export function Table<T>(props: { label: string; rows: readonly T[]; columns: Column<T>[] }) {
  const [rows, more] = useShown(props.rows);
  return (
    <div class="table">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {props.columns.map(([heading, , style]) => (
              <th key={heading} class={style}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={(row as { id?: string }).id ?? index}>
              {props.columns.map(([heading, cell, style]) => (
                <td key={heading} class={style}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}
