// The address after its #, such as #/run?id=weir-runs/heat.1.

import { signal } from "@preact/signals";
import { queryOf, type Parameters } from "../api/client";

let visits = 0;

/** `visit` differs each time, even for the same address. */
function read(): { page: string; parameters: URLSearchParams; visit: number } {
  const [, page, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page: page || "runs", parameters: new URLSearchParams(query), visit: visits++ };
}

export const route = signal(read());
let known = location.hash;
addEventListener("hashchange", () => {
  known = location.hash;
  route.value = read();
});

export function link(page: string, parameters: Parameters = {}): string {
  return `#/${page}${queryOf(parameters)}`;
}

export function go(page: string, parameters?: Parameters): void {
  location.hash = link(page, parameters);
}

/** Makes the address describe the present view, with no new entry in the history. */
export function remember(page: string, parameters: Parameters): void {
  // A new address is there some time before its event comes, and must not be overwritten.
  if (location.hash !== known || route.peek().page !== page) return;
  history.replaceState(null, "", link(page, parameters));
  known = location.hash;
}
