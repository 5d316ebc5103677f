// Hands files to the browser to save.

import { request } from "../api/client";

function follow(href: string, download: string): void {
  Object.assign(document.createElement("a"), { href, download }).click();
}

export function saveBlob(blob: Blob, name: string): void {
  const url = URL.createObjectURL(blob);
  follow(url, name);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** The browser streams it to disk, but would not show a refusal; so this asks once itself. */
export async function saveUrl(url: string): Promise<void> {
  await (await request(url)).body?.cancel();
  follow(url, "");
}
