// One stream of events for the whole page, since a browser has few connections to a server.

import { signal, type Signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { api, getJson } from "./client";
import { useQuery, type Query } from "./query";
import type { Collections } from "./types";

type Kind = "data" | "run" | "file" | "list";

export interface News {
  id: string;
  version?: string | number;
  steps?: number;
  state?: string;
  size?: number;
}

interface Watched {
  users: number;
  news: Signal<News | undefined>;
  refused?: boolean;
}

const KINDS: Kind[] = ["data", "run", "file", "list"];
const MOST_WATCHED = 64;
const RETRY_MS = 1000;

export const connected = signal(true);

const watched = new Map<string, Watched>();
let source: EventSource | undefined;
let timer = 0;

const keyOf = (kind: Kind, id: string) => `${kind}=${encodeURIComponent(id)}`;

/** One watch that the server refuses would fail the whole stream, so such are found and left out. */
async function probe(entries: [string, Watched][]): Promise<void> {
  for (const [key, entry] of entries) {
    const response = await fetch(`${api("events")}?${key}`).catch(() => undefined);
    await response?.body?.cancel();
    if (entry.refused && response?.ok) reconnect();
    entry.refused = response?.ok === false;
  }
}

function connect(): void {
  source?.close();
  for (const [key, { users }] of watched) if (!users) watched.delete(key);
  const keys = [...watched].flatMap(([key, { refused }]) => (refused ? [] : key));
  // A hidden tab gives up its connection, and hears of all changes when it is shown again.
  if (document.hidden || !keys.length) return;

  source = new EventSource(`${api("events")}?${keys.slice(-MOST_WATCHED).join("&")}`);
  source.onopen = () => (connected.value = true);
  source.onerror = async () => {
    source?.close();
    // An event stream hides why it failed, which may be a revoked token.
    await getJson(api("session")).then(
      () => probe([...watched]),
      () => (connected.value = false),
    );
    reconnect(RETRY_MS);
  };
  for (const kind of KINDS) {
    source.addEventListener(kind, ({ data }: MessageEvent<string>) => {
      const news = JSON.parse(data) as News;
      const entry = watched.get(keyOf(kind, news.id));
      if (entry && JSON.stringify(entry.news.peek()) !== JSON.stringify(news))
        entry.news.value = news;
    });
  }
}

function reconnect(delay = 20): void {
  clearTimeout(timer);
  timer = setTimeout(connect, delay);
}

document.addEventListener("visibilitychange", () => reconnect());
setInterval(() => probe([...watched].filter(([, { refused }]) => refused)), 5 * RETRY_MS);

/** The latest news of something on the server. */
export function useLive(kind: Kind, id: string | undefined): News | undefined {
  const [news, setNews] = useState<News>();
  useEffect(() => {
    if (id === undefined) return;
    const key = keyOf(kind, id);
    const entry: Watched = watched.get(key) ?? {
      users: 0,
      news: signal<News | undefined>(undefined),
    };
    watched.set(key, entry);
    if (entry.users++ === 0) reconnect();
    const stop = entry.news.subscribe(setNews);
    return () => {
      stop();
      if (--entry.users === 0) reconnect();
    };
  }, [kind, id]);
  return news?.id === id ? news : undefined;
}

/** A query that is repeated whenever what it watches changes. */
export function useWatched<T>(url: string | undefined, kind: Kind, id: string): Query<T> {
  return useQuery<T>(url, { refresh: JSON.stringify(useLive(kind, url && id)) });
}

export interface Collection<T> extends Query<T[]> {
  damaged: string[];
}

export function useCollection<Name extends keyof Collections>(
  name: Name,
): Collection<Collections[Name]> {
  type Answer = Record<Name, Collections[Name][]> & { damaged?: string[] };
  const query = useWatched<Answer>(api(name), "list", name);
  return { ...query, data: query.data?.[name], damaged: query.data?.damaged ?? [] };
}

/** Counts up at intervals, while the tab is shown. */
export function useTicks(milliseconds: number, enabled = true): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    if (!enabled) return;
    const ticker = setInterval(() => document.hidden || setTicks((n) => n + 1), milliseconds);
    return () => clearInterval(ticker);
  }, [milliseconds, enabled]);
  return ticks;
}
