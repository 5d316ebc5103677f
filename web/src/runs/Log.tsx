// The end of a text file, which grows as the file does.

import { useCallback, useLayoutEffect, useRef } from "preact/hooks";
import { api, request } from "../api/client";
import { useLive } from "../api/live";
import { useQuery } from "../api/query";
import { bytes } from "../ui/format";
import { Loaded } from "../ui/states";

const KEPT = 256 * 1024;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;

interface Tail {
  content: Uint8Array;
  end: number;
}

/** Adds what the file has gained, of which the last KEPT bytes stay. */
async function extend(path: string, old: Tail | undefined, abort: AbortSignal): Promise<Tail> {
  const url = api("file", { path, offset: old?.end ?? -KEPT, limit: KEPT });
  const response = await request(url, { signal: abort });
  const [offset = 0, size = 0] = ["Weir-Offset", "Weir-Size"].map((name) =>
    Number(response.headers.get(name)),
  );
  const added = new Uint8Array(await response.arrayBuffer());
  if (old && (size < old.end || size > offset + KEPT)) return extend(path, undefined, abort);

  const before = old?.content ?? new Uint8Array();
  const content = new Uint8Array(before.length + added.length);
  content.set(before);
  content.set(added, before.length);
  return { content: content.subarray(-KEPT), end: offset + added.length };
}

/** As a terminal would leave it: no colours, and a line that was written over only once. */
function plainText(content: Uint8Array): string {
  const lines = new TextDecoder().decode(content).replace(TERMINAL_CODES, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

/** Takes a `key` of its path. */
export function Log({ path }: { path: string }) {
  const tail = useRef<Tail>(undefined);
  const load = useCallback(
    async (_: string, abort: AbortSignal) =>
      (tail.current = await extend(path, tail.current, abort)),
    [path],
  );
  const query = useQuery(path, { load, refresh: useLive("file", path)?.size });

  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [query.data]);
  const onScroll = (event: Event) => {
    const { scrollTop, scrollHeight, clientHeight } = event.currentTarget as HTMLElement;
    following.current = scrollTop + clientHeight > scrollHeight - 8;
  };

  return (
    <Loaded query={query}>
      {({ content, end }) => (
        <pre ref={box} class="log" role="log" aria-live="off" tabIndex={0} onScroll={onScroll}>
          {end > content.length && (
            <em>
              The first {bytes(end - content.length)} are left out here.{"\n"}
            </em>
          )}
          {end ? plainText(content) : <em>No output</em>}
        </pre>
      )}
    </Loaded>
  );
}
