import { useEffect, useRef } from "preact/hooks";

/** Shortcuts by `KeyboardEvent.key`, with `Ctrl+` for Control or Command. They leave alone a
 * dialog, and the keys that the focused control uses itself. */
export function useKeys(actions: Record<string, () => void>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const name = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + event.key;
      const action = latest.current[name];
      if (!action || event.altKey || event.defaultPrevented) return;
      const within = (selector: string) => (event.target as Element).closest(selector);
      if (within("dialog, [popover]")) return;
      if (name !== "Ctrl+s" && within("input:not([type=range]), textarea, select")) return;
      if (
        name === " " ? within("button, summary") : /^(Arrow|Home|End)/.test(name) && within("input")
      )
        return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
