import { ChartLine, Pencil, Play, Square, Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { isOwner, send } from "../api/client";
import type { Run } from "../api/types";
import { LaunchDialog } from "../editor/LaunchDialog";
import { viewLink } from "../explore/view";
import { link } from "../shell/route";
import { Button, LinkButton } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { sequencesOf } from "./sequences";

/** All its data sets and images, with plots of the first that keeps its steps. */
function exploreLink(run: Run): string {
  const datasets = (run.datasets ?? []).toSorted(
    (a, b) => +(a.kind === "stream") - +(b.kind === "stream"),
  );
  const ids = datasets.map(({ id }) => id);
  const patterns = [...sequencesOf(run).keys()].slice(0, 2);
  const panels = patterns.map((pattern) => ({ kind: "images" as const, run: run.id, pattern }));
  return viewLink({ datasets: ids, runs: [run.id], fresh: ids.slice(0, 1), panels });
}

export function RunActions({ run }: { run: Run }) {
  const [dialog, setDialog] = useState<"stop" | "resume">();
  const close = () => setDialog(undefined);
  const { id, state, workflow } = run;
  return (
    <>
      {isOwner() && ["running", "lost"].includes(state) && (
        <Button icon={Square} onClick={() => setDialog("stop")}>
          Stop
        </Button>
      )}
      {isOwner() && workflow && ["failed", "stopped", "lost"].includes(state) && (
        <Button icon={Play} onClick={() => setDialog("resume")}>
          Resume
        </Button>
      )}
      {isOwner() && workflow && (
        <LinkButton icon={Pencil} href={link("editor", { path: workflow })}>
          Edit
        </LinkButton>
      )}
      {isOwner() && (
        <LinkButton icon={Users} href={link("sharing", { run: id })}>
          Share
        </LinkButton>
      )}
      {!!(run.datasets?.length || sequencesOf(run).size) && (
        <a class="button primary" href={exploreLink(run)}>
          <ChartLine size={15} />
          Explore the data
        </a>
      )}
      {dialog === "stop" && (
        <FormDialog
          title={`Stop ${run.name}?`}
          action="Stop the run"
          onSubmit={() => send("POST", "stop", { run: id })}
          onClose={close}
        >
          <p>Its programs are ended. Resuming it later repeats no finished work.</p>
        </FormDialog>
      )}
      {dialog === "resume" && workflow && (
        <LaunchDialog path={workflow} resumed={id} onClose={close} />
      )}
    </>
  );
}
