// What stands in for content that is absent, on its way or broken; and marks of state.

import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { causeOf } from "../api/client";
import type { Query } from "../api/query";
import { Button } from "./controls";

export function Loading() {
  return (
    <div class="state loading" role="status">
      <span class="spinner" />
      Loading
    </div>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="state">
      <props.icon size={28} strokeWidth={1.5} />
      <h3>{props.title}</h3>
      {props.children}
    </div>
  );
}

export function Failure({ error, retry }: { error?: string; retry?(): void }) {
  if (!error) return null;
  return (
    <div class="notice bad" role="alert">
      <CircleAlert size={16} />
      <span>{error}</span>
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}

export function Notice({ children }: { children: ComponentChildren }) {
  return (
    <div class="notice warning">
      <CircleAlert size={16} />
      <span>{children}</span>
    </div>
  );
}

/** Shows a query's answer, under its error if the last request failed. */
export function Loaded<T>(props: {
  query: Query<T> & { damaged?: string[] };
  children(data: T): ComponentChildren;
}) {
  const { data, error, reload, damaged } = props.query;
  return (
    <>
      <Failure error={error} retry={reload} />
      {damaged?.map((cause) => (
        <Failure key={cause} error={cause} />
      ))}
      {data === undefined ? !error && <Loading /> : props.children(data)}
    </>
  );
}

/** Keeps a fault in one part from blanking the page. */
export function Guard({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary() as [unknown, () => void];
  return error ? <Failure error={causeOf(error)} retry={reset} /> : <>{children}</>;
}

const TONES: [RegExp, string][] = [
  [/^(running|live|completing|allocated|mixed)/i, "active"],
  [/^(done|ok|up|idle|completed)/i, "good"],
  [/^(failed|timeout|lost|damaged|critical|down)/i, "bad"],
  [/^(stopped|notice|unknown|pending|drain|replaced)/i, "warning"],
];

export function toneOf(state: string): string {
  return TONES.find(([pattern]) => pattern.test(state))?.[1] ?? "plain";
}

export function Badge({ state, children }: { state: string; children?: ComponentChildren }) {
  return <span class={`badge ${toneOf(state)}`}>{children ?? state.toLowerCase()}</span>;
}
