// Requests to the server. Each failure becomes an Error that names the cause.

import { signal } from "@preact/signals";
import type { Collections, Item, Session } from "./types";

export type Parameters = Record<string, string | number | null | undefined>;

export const session = signal<Session | undefined>(undefined);
/** Why the server does not take our token. */
export const refusal = signal<string | undefined>(undefined);

export const isOwner = (): boolean => session.value?.role === "owner";
export const mayNote = (): boolean => session.value?.role !== "read";

export function queryOf(parameters: Parameters): string {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  const query = given.map(([key, value]) => `${key}=${encodeURIComponent(value ?? "")}`).join("&");
  return query && `?${query}`;
}

export function api(route: string, parameters: Parameters = {}): string {
  return `api/${route}${queryOf(parameters)}`;
}

export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function request(url: string, options?: RequestInit): Promise<Response> {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is weir web still running?");
  });
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { error?: string };
  const cause = body.error ?? `${response.status} ${response.statusText}`;
  if (response.status === 401) refusal.value ??= cause;
  throw new Error(cause);
}

export async function getJson<T>(url: string, abort?: AbortSignal): Promise<T> {
  return (await request(url, { signal: abort })).json() as Promise<T>;
}

export async function send<T>(
  method: "POST" | "PUT" | "DELETE",
  route: string,
  body?: object,
): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method, headers, body: JSON.stringify(body) } : { method };
  return (await request(api(route), options)).json() as Promise<T>;
}

/** Adds an item to a collection; or changes `old`, unless someone else has since. A field that is
 * left out then stays as it was, and one that is null goes. */
export function saveItem<Name extends keyof Collections>(
  name: Name,
  old: Partial<Item> | undefined,
  fields: object,
): Promise<Collections[Name]> {
  return old?.id
    ? send("PUT", `${name}/${old.id}`, { ...fields, modified: old.modified })
    : send("POST", name, fields);
}

interface Header {
  arrays: Record<string, { type: string; offset: number; count: number }>;
}

/** An answer in the binary form, with its arrays as fields. */
export async function getArrays<T>(url: string, abort?: AbortSignal): Promise<T> {
  const bytes = await (await request(`${url}&format=binary`, { signal: abort })).arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, length))) as Header;
  const arrays = Object.entries(header.arrays).map(([name, { type, offset, count }]) => {
    const kind = type === "float32" ? Float32Array : Float64Array;
    return [name, new kind(bytes, 4 + length + offset, count)] as const;
  });
  return { ...header, ...Object.fromEntries(arrays) } as T;
}
