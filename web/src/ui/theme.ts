// Light or dark: the system's, until the user chooses.

import { effect, signal } from "@preact/signals";

const KEY = "weir-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const wanted = (): "dark" | "light" =>
  (localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light")) === "dark" ? "dark" : "light";

export const theme = signal(wanted());

system.addEventListener("change", () => (theme.value = wanted()));
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function toggleTheme(): void {
  localStorage.setItem(KEY, theme.value === "dark" ? "light" : "dark");
  theme.value = wanted();
}

/** The present value of a variable of theme.css. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export const seriesColour = (index: number): string => themed(`series-${index % 6}`);
