// Keeps a component supplied with the answer to a request.

import { signal } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import { causeOf, getJson } from "./client";

export interface Query<T> {
  /** The last answer, which stays while the next one loads. */
  data?: T;
  error?: string;
  loading: boolean;
  reload(): void;
}

type Load<T> = (url: string, abort: AbortSignal) => Promise<T>;

export interface QueryOptions<T> {
  /** Asks again whenever this changes. */
  refresh?: string | number;
  load?: Load<T>;
  /** Whether `settled()` waits for it. */
  paced?: boolean;
}

const pacedRequests = signal(0);

/** Has one request under way at most, and then goes on to the latest wish. So changes that come
 * faster than answers neither pile up nor starve the page. */
class Fetcher<T> {
  private wish?: { url: string } & QueryOptions<T>;
  private busy = false;
  private readonly life = new AbortController();
  state: Omit<Query<T>, "reload"> = { loading: true };
  onChange = () => {};
  readonly reload = () => this.ask(this.wish);

  ask(wish: typeof this.wish): void {
    this.wish = wish && { ...wish };
    if (!this.busy) void this.work();
  }

  forget(): void {
    this.wish = undefined;
    this.report({ loading: false });
  }

  end(): void {
    this.wish = undefined;
    this.life.abort();
  }

  private report(state: typeof this.state): void {
    this.state = state;
    this.onChange();
  }

  private async work(): Promise<void> {
    const weight = this.wish?.paced ? 1 : 0;
    this.busy = true;
    pacedRequests.value = pacedRequests.peek() + weight;
    if (this.wish && !this.state.loading) this.report({ ...this.state, loading: true });
    for (let served; this.wish && this.wish !== served;) {
      served = this.wish;
      const answer = await (served.load ?? getJson<T>)(served.url, this.life.signal).then(
        (data) => ({ data }),
        (error) => ({ data: this.state.data, error: causeOf(error) }),
      );
      if (this.wish) this.report({ ...answer, loading: this.wish !== served });
    }
    this.busy = false;
    pacedRequests.value = pacedRequests.peek() - weight;
  }
}

export function useQuery<T>(url: string | undefined, options: QueryOptions<T> = {}): Query<T> {
  const { refresh, load, paced } = options;
  const [fetcher] = useState(() => new Fetcher<T>());
  const [, show] = useState(fetcher.state);
  fetcher.onChange = () => show(fetcher.state);

  useLayoutEffect(() => {
    if (url) fetcher.ask({ url, refresh, load, paced });
    else fetcher.forget();
  }, [fetcher, url, refresh, load, paced]);
  useLayoutEffect(() => () => fetcher.end(), [fetcher]);
  return { ...fetcher.state, reload: fetcher.reload };
}

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Waits until every plot has the answer to its latest request, and has drawn it. */
export async function settled(): Promise<void> {
  await pause(0);
  while (pacedRequests.peek() > 0) {
    await new Promise<void>((resolve) => {
      const stop = pacedRequests.subscribe((count) => {
        if (count > 0) return;
        stop();
        resolve();
      });
    });
    await pause(0);
  }
}
