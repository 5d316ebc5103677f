// A run's attempts, beside the log of the chosen one.

import { ChevronLeft, ChevronRight, Download, ScrollText } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { api } from "../api/client";
import { useWatched } from "../api/live";
import type { Attempt, Run } from "../api/types";
import { Button, LinkButton } from "../ui/controls";
import { duration } from "../ui/format";
import { Badge, Empty, Loaded, toneOf } from "../ui/states";
import { joinWords } from "../ui/words";
import { Log } from "./Log";

const PAGE = 200;

function outcomeOf({ state, signal, code }: Attempt): string {
  if (state !== "failed") return state;
  return signal ? `killed by signal ${signal}` : `failed with status ${code}`;
}

function Output({ attempt }: { attempt: Attempt }) {
  const command = joinWords(attempt.command ?? []);
  return (
    <div class="output">
      <header>
        <strong class="clip">{attempt.task}</strong>
        <Badge state={attempt.state}>{outcomeOf(attempt)}</Badge>
        <code class="clip grow" title={`${command}\non ${attempt.host}`}>
          {command}
        </code>
        {attempt.log && (
          <LinkButton icon={Download} href={api("file", { path: attempt.log, download: 1 })}>
            Save log
          </LinkButton>
        )}
      </header>
      {attempt.log ? (
        <Log key={attempt.log} path={attempt.log} />
      ) : (
        <Empty icon={ScrollText} title="No log" />
      )}
    </div>
  );
}

function useAttempts(run: string, module: string | undefined, offset = 0) {
  const url = api("attempts", { run, module, offset, limit: PAGE });
  return useWatched<{ attempts: Attempt[]; total: number }>(url, "run", run);
}

/** What went wrong, or else what has been going longest. */
function mostTelling<T extends { state: string }>(oldestFirst: T[]): T | undefined {
  return (
    oldestFirst.findLast(({ state }) => toneOf(state) === "bad") ??
    oldestFirst.find(({ state }) => state === "running")
  );
}

export function Attempts(props: { run: Run; module?: string; wanted: number }) {
  const { run, module, wanted } = props;
  const [offset, setOffset] = useState(0);
  const list = useAttempts(run.id, module, offset);
  const [clicked, choose] = useState<Attempt>();
  const chosen = clicked ?? list.data?.attempts.find(({ attempt }) => attempt === wanted);

  // A link may name an attempt on a later page. They are numbered in order.
  const behind = clicked || module ? 0 : (list.data?.total ?? 0) - wanted;
  useEffect(() => {
    if (behind >= PAGE) setOffset(behind - (behind % PAGE));
  }, [behind]);

  // A simulation soon drops off a list that is full of short tasks, so its module is asked apart.
  const modules = run.modules ?? [];
  const focus = chosen?.module ?? module ?? (mostTelling(modules) ?? modules[0])?.name;
  const own = useAttempts(run.id, focus).data?.attempts.toReversed() ?? [];
  const shown = chosen
    ? (own.find(({ attempt }) => attempt === chosen.attempt) ?? chosen)
    : run.state === "done"
      ? own.at(-1)
      : (mostTelling(own) ?? own.at(-1));

  return (
    <Loaded query={list}>
      {({ attempts, total }) => {
        if (!attempts[0]) return <Empty icon={ScrollText} title="Nothing has started yet" />;
        return (
          <div class="attempts">
            <ul aria-label="Attempts">
              {attempts.map(({ attempt, task, state, started, ended }, index) => (
                <li key={attempt}>
                  <button
                    class="leaf"
                    aria-pressed={attempt === shown?.attempt}
                    title={state}
                    onClick={() => choose(attempts[index])}
                  >
                    <i class={`dot ${toneOf(state)}`} />
                    <span class="clip grow">{task}</span>
                    <small>{ended || state === "running" ? duration(started, ended) : state}</small>
                  </button>
                </li>
              ))}
              {total > PAGE && (
                <li class="row">
                  <Button
                    quiet
                    icon={ChevronLeft}
                    label="Newer"
                    disabled={!offset}
                    onClick={() => setOffset(offset - PAGE)}
                  />
                  <small class="grow">
                    {offset + 1} to {offset + attempts.length} of {total}
                  </small>
                  <Button
                    quiet
                    icon={ChevronRight}
                    label="Older"
                    disabled={offset + PAGE >= total}
                    onClick={() => setOffset(offset + PAGE)}
                  />
                </li>
              )}
            </ul>
            <Output attempt={shown ?? attempts[0]} />
          </div>
        );
      }}
    </Loaded>
  );
}
