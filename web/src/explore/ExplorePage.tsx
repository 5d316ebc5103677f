import { effect } from "@preact/signals";
import {
  Calculator as CalculatorIcon,
  ChartLine,
  LayoutDashboard,
  Link,
  StickyNote,
} from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { causeOf } from "../api/client";
import { useCollection } from "../api/live";
import { remember, route } from "../shell/route";
import { Button, classes, Select } from "../ui/controls";
import { useKeys } from "../ui/keys";
import { Empty, Failure, Guard, Loading } from "../ui/states";
import { copy } from "../ui/toast";
import { Calculator } from "./Calculator";
import { catalog, Watch } from "./catalog";
import { LayoutsDialog } from "./LayoutsDialog";
import { isInView, NotesDrawer, noting } from "./NotesDrawer";
import { OpenDialog } from "./OpenDialog";
import { PanelCard } from "./PanelCard";
import { Player } from "./Player";
import { Sidebar } from "./Sidebar";
import { columns, currentView, datasets, fresh, panels, showView, viewLink } from "./view";

const COLUMNS = [1, 2, 3].map(
  (count) => [count, count > 1 ? `${count} columns` : "1 column"] as const,
);

/** Shows the view that the address asks for, if any. Gives the cause if it cannot. */
function followAddress(parameters: URLSearchParams): string | undefined {
  const [view, data, step] = ["view", "data", "step"].map((name) => parameters.get(name));
  try {
    if (view) showView(JSON.parse(view));
    else if (data)
      showView({ format: 1, datasets: [data], fresh: [data], step: step ? +step : null });
  } catch (error) {
    return error instanceof SyntaxError ? "This link is cut short or damaged." : causeOf(error);
  }
}

/** Keeps the view in the address, though not at each step: browsers limit how often it may change. */
function keepAddress(): () => void {
  let timer = 0;
  const stop = effect(() => {
    const view = JSON.stringify(currentView());
    clearTimeout(timer);
    if (datasets.value.length + panels.value.length)
      timer = setTimeout(() => remember("explore", { view }), 250);
  });
  return () => (stop(), clearTimeout(timer));
}

function NoPlots({ onOpen }: { onOpen(): void }) {
  const entries = datasets.value.map((data) => catalog.value.get(data));
  if (!entries.length) {
    return (
      <Empty icon={ChartLine} title="Nothing is open">
        <p>Open a file, a live stream or a pool to see its variables.</p>
        <Button primary onClick={onOpen}>
          Choose a data set
        </Button>
      </Empty>
    );
  }
  if (entries.every((entry) => entry?.error && !entry.listing))
    return <Failure error={entries[0]?.error} />;
  if (fresh.value.length && !entries[0]?.listing) return <Loading />;
  return (
    <Empty icon={ChartLine} title="No plots yet">
      <p>Click a variable on the left to plot it.</p>
    </Empty>
  );
}

export function ExplorePage() {
  const { parameters } = route.value;
  const [linkError] = useState(() => followAddress(parameters));
  useEffect(keepAddress, []);
  const [dialog, setDialog] = useState<"open" | "calculator" | "layouts">();
  const close = () => setDialog(undefined);
  const notes = useCollection("notes");
  const shownNotes = notes.data?.filter(isInView) ?? [];

  const closed = !datasets.value.length;
  const calculate = () => closed || setDialog("calculator");
  const toggleNotes = () => {
    const { data = datasets.value[0], var: name } = panels.value.find((panel) => panel.var) ?? {};
    noting.value = noting.value || !data ? undefined : { data, var: name };
  };
  const copyLink = () =>
    copy(new URL(viewLink(currentView()), location.href).href, "a link to this view");
  useKeys({ c: calculate, n: toggleNotes });

  return (
    <div class="workspace">
      {datasets.value.map((data) => (
        <Watch key={data} data={data} wanted={parameters.get("var")} />
      ))}
      <Sidebar onOpen={() => setDialog("open")} />
      <div class="bench">
        <div class="toolbar">
          <Button icon={CalculatorIcon} disabled={closed} onClick={calculate}>
            Calculator
          </Button>
          <Button
            icon={StickyNote}
            disabled={closed}
            aria-pressed={!!noting.value}
            onClick={toggleNotes}
          >
            Notes{!!shownNotes.length && <span class="count">{shownNotes.length}</span>}
          </Button>
          <span class="grow" />
          <Select
            label="Columns"
            value={columns.value}
            choices={COLUMNS}
            onChange={(count) => (columns.value = count)}
          />
          <Button icon={LayoutDashboard} onClick={() => setDialog("layouts")}>
            Layouts
          </Button>
          <Button icon={Link} onClick={copyLink}>
            Copy link
          </Button>
        </div>
        <div
          class={classes("panels", {
            pairs: columns.value === 2 && !panels.value.some(({ wide }) => wide),
          })}
          style={{ "--columns": Math.min(columns.value, panels.value.length || 1) }}
        >
          <Failure error={linkError} />
          {panels.value.map((panel, index) => (
            <Guard key={panel.id}>
              <PanelCard {...{ panel, index }} />
            </Guard>
          ))}
          {!panels.value.length && <NoPlots onOpen={() => setDialog("open")} />}
        </div>
        <Player notes={shownNotes} />
      </div>
      {noting.value && !closed && <NotesDrawer notes={notes} target={noting.value} />}
      {dialog === "open" && <OpenDialog onClose={close} />}
      {dialog === "calculator" && <Calculator onClose={close} />}
      {dialog === "layouts" && <LayoutsDialog onClose={close} />}
    </div>
  );
}
