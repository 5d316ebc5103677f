import { signal } from "@preact/signals";
import { causeOf } from "../api/client";

const shown = signal<{ text: string; bad: boolean } | undefined>(undefined);
let timer = 0;

export function toast(text: string, bad = false): void {
  shown.value = { text, bad };
  clearTimeout(timer);
  timer = setTimeout(() => (shown.value = undefined), bad ? 8000 : 2500);
}

export const toastFailure = (error: unknown): void => toast(causeOf(error), true);

export function copy(text: string, what: string): void {
  navigator.clipboard.writeText(text).then(() => toast(`Copied ${what}`), toastFailure);
}

export function Toasts() {
  const message = shown.value;
  return (
    <div aria-live="polite">
      {message && <div class={message.bad ? "toast bad" : "toast"}>{message.text}</div>}
    </div>
  );
}
