import { useState } from "preact/hooks";
import { causeOf } from "../api/client";

/** Runs what a button starts, and tells whether it is under way and why it failed. */
export function useAction(): { run(work: () => unknown): void; busy: boolean; error?: string } {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run = async (work: () => unknown) => {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: causeOf(error) });
    }
  };
  return { ...state, run };
}
