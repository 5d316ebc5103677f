import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { causeOf } from "../api/client";
import { Failure, Loading } from "./states";

/** A component whose code is fetched when it is first shown. */
export function lazy<P extends object>(
  load: () => Promise<{ default: ComponentType<P> }>,
): ComponentType<P> {
  const result = signal<{ default?: ComponentType<P>; error?: string }>({});
  let loading: Promise<unknown> | undefined;
  return function Lazy(properties: P) {
    loading ??= load().then(
      (module) => (result.value = { default: module.default }),
      (error) => (result.value = { error: `${causeOf(error)}. Load the page again.` }),
    );
    const { default: Loaded, error } = result.value;
    if (Loaded) return <Loaded {...properties} />;
    return error ? <Failure error={error} /> : <Loading />;
  };
}
