// The list of workflows, or the one that is open.

import { Plus, Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useQuery } from "../api/query";
import { go, link, route } from "../shell/route";
import { Button } from "../ui/controls";
import { moment } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { create, draft, isDirty, open } from "./draft";
import { Editor } from "./Editor";
import { NameDialog } from "./NameDialog";

function WorkflowList({ naming: atFirst }: { naming: boolean }) {
  const query = useQuery<{ workflows: { path: string; modified: number }[]; truncated: boolean }>(
    api("workflows"),
  );
  const [naming, setNaming] = useState(atFirst);
  const start = (path: string) => {
    if (query.data?.workflows.some((one) => one.path === path))
      throw new Error(`${path} exists already.`);
    create(path);
    go("editor");
  };
  const name = ({ path }: { path: string }) => (
    <a class="name" href={link("editor", { path })}>
      <Workflow size={15} />
      {path}
    </a>
  );
  const add = (
    <Button primary icon={Plus} onClick={() => setNaming(true)}>
      New workflow
    </Button>
  );
  return (
    <Page title="Workflows" about="Build, check and launch workflow files" actions={add}>
      {query.data?.truncated && <Notice>The folder is too large to list in full.</Notice>}
      <Card title="Files" about={query.data?.workflows.length || ""}>
        <Loaded query={query}>
          {({ workflows }) =>
            workflows.length ? (
              <Table
                label="Workflows"
                rows={workflows}
                columns={[
                  ["File", name],
                  ["Changed", ({ modified }) => moment(modified), "muted"],
                ]}
              />
            ) : (
              <Empty icon={Workflow} title="No workflows yet">
                <p>Make one by dragging modules into groups, or put a .cfg file in the folder.</p>
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {naming && (
        <NameDialog
          title="New workflow"
          action="Create"
          onName={start}
          onClose={() => setNaming(false)}
        />
      )}
    </Page>
  );
}

const load = (path: string) => open(path).then(() => true);

export default function EditorPage() {
  const { parameters } = route.value;
  const path = parameters.get("path") ?? undefined;
  // Unsaved changes outlast a visit to another page, and are never dropped for another file.
  const [unsaved] = useState(isDirty.peek() && draft.peek()?.path);
  const opening = useQuery(unsaved ? undefined : path, { load });
  const wantsOther = parameters.has("new") || (path && path !== draft.value?.path);

  if (path && !unsaved && !opening.data) {
    return (
      <Page title={path}>
        <Loaded query={opening}>{() => null}</Loaded>
      </Page>
    );
  }
  if (!draft.value || (!unsaved && parameters.has("new")))
    return <WorkflowList naming={parameters.has("new")} />;
  return (
    <>
      {unsaved && wantsOther && <Notice>Save or close {unsaved} first: it has changes.</Notice>}
      <Editor draft={draft.value} />
    </>
  );
}
