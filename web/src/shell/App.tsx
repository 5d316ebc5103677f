// The bar at the top, and the page that the address names.

import {
  Activity,
  ChartLine,
  FlaskConical,
  Keyboard,
  ListChecks,
  Lock,
  Moon,
  Server,
  Sun,
  Users,
  Workflow,
  type LucideIcon,
} from "lucide-preact";
import type { ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { isOwner, refusal, session } from "../api/client";
import { connected } from "../api/live";
import { ExplorePage } from "../explore/ExplorePage";
import { RunPage } from "../runs/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { Button } from "../ui/controls";
import { useKeys } from "../ui/keys";
import { lazy } from "../ui/lazy";
import { Badge, Empty, Guard, Loading } from "../ui/states";
import { theme, toggleTheme } from "../ui/theme";
import { Toasts } from "../ui/toast";
import { Help } from "./Help";
import { link, route } from "./route";

interface Page {
  title: string;
  view: ComponentType;
  icon?: LucideIcon;
  owner?: boolean;
}

const PAGES = new Map<string, Page>([
  ["runs", { title: "Runs", icon: ListChecks, view: RunsPage }],
  ["run", { title: "Run", view: RunPage }],
  ["explore", { title: "Explore", icon: ChartLine, view: ExplorePage }],
  [
    "analysis",
    { title: "Analysis", icon: FlaskConical, view: lazy(() => import("../analysis/AnalysisPage")) },
  ],
  ["editor", owned("Workflows", Workflow, () => import("../editor/EditorPage"))],
  ["machines", owned("Machines", Server, () => import("../machines/MachinesPage"))],
  ["monitor", owned("Monitor", Activity, () => import("../monitor/MonitorPage"))],
  ["sharing", owned("Sharing", Users, () => import("../sharing/SharingPage"))],
]);

function owned(title: string, icon: LucideIcon, load: () => Promise<{ default: ComponentType }>) {
  return { title, icon, view: lazy(load), owner: true };
}

function Bar() {
  const [helping, setHelping] = useState(false);
  useKeys({ "?": () => setHelping(true) });
  const current = route.value.page === "run" ? "runs" : route.value.page;
  const user = refusal.value ? undefined : session.value;
  const dark = theme.value === "dark";

  return (
    <header class="bar">
      <a class="brand" href={link("runs")}>
        <img src="icon.svg" alt="" />
        Weir
      </a>
      <nav aria-label="Pages">
        {[...PAGES].map(([name, { title, icon: Icon, owner }]) => {
          if (!user || !Icon || (owner && !isOwner())) return null;
          return (
            <a key={name} href={link(name)} aria-current={name === current ? "page" : undefined}>
              <Icon size={16} />
              <span>{title}</span>
            </a>
          );
        })}
      </nav>
      {!connected.value && <Badge state="failed">No connection</Badge>}
      {user && user.role !== "owner" && (
        <span class="muted clip">
          {user.name} · {user.role === "read" ? "read-only" : "read and note"}
        </span>
      )}
      <Button quiet icon={Keyboard} label="Keys and help" onClick={() => setHelping(true)} />
      <Button
        quiet
        icon={dark ? Sun : Moon}
        label={dark ? "Light theme" : "Dark theme"}
        onClick={toggleTheme}
      />
      {helping && <Help onClose={() => setHelping(false)} />}
    </header>
  );
}

function Content() {
  const page = PAGES.get(route.value.page);
  useEffect(() => {
    document.title = page ? `${page.title} · Weir` : "Weir";
  }, [page]);

  if (refusal.value) {
    return (
      <Empty icon={Lock} title="No access">
        <p role="alert">{refusal.value}</p>
      </Empty>
    );
  }
  if (!session.value) return <Loading />;
  if (!page || (page.owner && !isOwner())) {
    return (
      <Empty
        icon={Lock}
        title={page ? "Only the owner can use this page" : "There is no such page"}
      >
        <a href={link("runs")}>Go to the runs</a>
      </Empty>
    );
  }
  return (
    <Guard key={route.value.visit}>
      <page.view />
    </Guard>
  );
}

export function App() {
  return (
    <>
      <Bar />
      <main>
        <Content />
      </main>
      <Toasts />
    </>
  );
}
