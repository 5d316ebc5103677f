// One workflow: as a board, as text, and as the runner's plan.

import { CircleAlert, CircleCheck, Play, Redo2, Save, Undo2, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { PlanGraph } from "../graph/PlanGraph";
import { go, link } from "../shell/route";
import { useAction } from "../ui/action";
import { Button, Switch } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { baseName, counted } from "../ui/format";
import { useKeys } from "../ui/keys";
import { Badge, Empty, Failure, Loading } from "../ui/states";
import { toast } from "../ui/toast";
import { Board } from "./Board";
import {
  checkError,
  discard,
  future,
  isDirty,
  past,
  redo,
  save,
  selected,
  undo,
  type Draft,
} from "./draft";
import { Inspector } from "./Inspector";
import { LaunchDialog } from "./LaunchDialog";
import { NameDialog } from "./NameDialog";
import { Palette } from "./Palette";
import { Source } from "./Source";
import { modulesOf, setsAndGroups } from "./structure";

const TABS = ["Design", "Text", "Plan"] as const;
type Tab = (typeof TABS)[number];

function ProblemList({ draft, onText }: { draft: Draft; onText(): void }) {
  const file = draft.settings ?? {};
  const reveal = (setting: string) => {
    const parts = [...modulesOf(file), ...setsAndGroups(file)];
    selected.value = parts.findLast(({ path }) => `${setting}.`.startsWith(`${path}.`))?.path ?? "";
    if (!setting || !draft.settings) onText();
  };
  if (!draft.problems.length) {
    return (
      <footer class="problems fine" aria-busy={!!draft.ahead}>
        <CircleCheck size={15} />
        {draft.plan ? "No problems" : "Nothing to run yet"}
      </footer>
    );
  }
  return (
    <footer
      class="problems"
      aria-label={counted(draft.problems.length, "problem")}
      aria-busy={!!draft.ahead}
    >
      {draft.problems.map(({ line, setting, text }, index) => (
        <button key={index} class="leaf" onClick={() => reveal(setting)}>
          <CircleAlert size={14} />
          <span class="grow">{text}</span>
          {line > 0 && <small>line {line}</small>}
        </button>
      ))}
    </footer>
  );
}

function Middle({ draft, tab, onTab }: { draft: Draft; tab: Tab; onTab(tab: Tab): void }) {
  const { settings, plan, ahead } = draft;
  if (ahead === (tab === "Text" ? "settings" : "text")) return <Loading />;
  if (tab === "Text") return <Source draft={draft} />;
  if (tab === "Design" && settings) return <Board file={settings} />;
  if (tab === "Plan" && plan) {
    const modules = modulesOf(settings ?? {});
    return (
      <PlanGraph
        plan={plan}
        selected={modules.find(({ path }) => path === selected.value)?.name}
        onSelect={(name) => (selected.value = modules.find((one) => one.name === name)?.path ?? "")}
      />
    );
  }
  return (
    <Empty
      icon={CircleAlert}
      title={tab === "Plan" ? "There is no plan yet" : "This file is edited as text"}
    >
      <p>
        {tab === "Plan"
          ? "It needs a module, and no problems."
          : "It has a mistake of syntax, or an @include."}
      </p>
      <Button onClick={() => onTab("Text")}>Show the text</Button>
    </Empty>
  );
}

export function Editor({ draft }: { draft: Draft }) {
  const { path, settings, last_run } = draft;
  const [tab, setTab] = useState<Tab>(settings ? "Design" : "Text");
  const [dialog, setDialog] = useState<"launch" | "copy" | "close">();
  const close = () => setDialog(undefined);
  const { run, busy, error } = useAction();

  const store = async () => {
    // A field gives up what was typed when it loses the focus.
    if (document.activeElement?.closest(".inspector"))
      (document.activeElement as HTMLElement).blur();
    await save();
    toast(`Saved ${path}`);
  };
  const launch = async () => {
    if (isDirty.value) await save();
    setDialog("launch");
  };
  const leave = () => (discard(), go("editor"));
  useKeys({ "Ctrl+s": () => run(store), "Ctrl+z": undo, "Ctrl+y": redo, "Ctrl+Z": redo });
  const file = tab !== "Text" && draft.ahead !== "text" && settings;

  return (
    <div class="bench editor">
      <div class="toolbar">
        <Button
          quiet
          icon={X}
          label="Close the workflow"
          onClick={() => (isDirty.value ? setDialog("close") : leave())}
        />
        <h1 class="clip">{path}</h1>
        {isDirty.value && <Badge state="pending">unsaved</Badge>}
        <span class="grow" />
        <Switch label="View" value={tab} choices={TABS} onChange={setTab} />
        <Button quiet icon={Undo2} label="Undo" disabled={!past.value.length} onClick={undo} />
        <Button quiet icon={Redo2} label="Redo" disabled={!future.value.length} onClick={redo} />
        {last_run && <a href={link("run", { id: last_run })}>Watch {baseName(last_run)}</a>}
        <Button onClick={() => setDialog("copy")}>Save as</Button>
        <Button icon={Save} busy={busy} onClick={() => run(store)}>
          Save
        </Button>
        <Button
          primary
          icon={Play}
          disabled={!draft.plan && !draft.ahead}
          onClick={() => run(launch)}
        >
          Launch
        </Button>
      </div>
      <div class="workspace">
        {file && <Palette file={file} workflow={path} />}
        <div class="bench">
          <Failure error={error ?? checkError.value} />
          <Middle {...{ draft, tab }} onTab={setTab} />
          <ProblemList draft={draft} onText={() => setTab("Text")} />
        </div>
        {file && <Inspector file={file} />}
      </div>
      {dialog === "launch" && <LaunchDialog path={path} lastRun={last_run} onClose={close} />}
      {dialog === "copy" && (
        <NameDialog
          title="Save as"
          action="Save"
          onName={(name) => save(name).then(() => go("editor", { path: name }))}
          onClose={close}
        />
      )}
      {dialog === "close" && (
        <FormDialog
          title={`Close ${path}?`}
          action="Discard the changes"
          onSubmit={leave}
          onClose={close}
        >
          <p>It has changes that are not saved.</p>
        </FormDialog>
      )}
    </div>
  );
}
