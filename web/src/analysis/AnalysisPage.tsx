import { FlaskConical, Pencil, Plus } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { isOwner } from "../api/client";
import { useCollection } from "../api/live";
import { useRunList } from "../api/runs";
import type { Script } from "../api/types";
import { Button } from "../ui/controls";
import { DeleteButton } from "../ui/DeleteButton";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { useShown } from "../ui/Table";
import { Result } from "./Result";
import { ScriptDialog } from "./ScriptDialog";
import { ScriptForm } from "./ScriptForm";
import { ScriptView } from "./ScriptView";

export default function AnalysisPage() {
  const scripts = useCollection("scripts");
  const analyses = useCollection("analyses");
  const list = useRunList().data;
  const [chosen, choose] = useState<string>();
  const [edited, setEdited] = useState<Partial<Script>>();
  const script = scripts.data?.find(({ id }) => id === chosen) ?? scripts.data?.[0];
  const [results, more] = useShown(analyses.data?.toReversed() ?? [], 10);
  const owner = isOwner();
  // A collaborator's results come and go with the scripts that are shared.
  const { reload } = analyses;
  useEffect(() => void (owner || reload()), [owner, reload, scripts.data]);
  const about = owner
    ? "Run your own scripts on any run's data"
    : "The owner's shared scripts, and what they made of your runs";

  const register = owner && (
    <Button icon={Plus} onClick={() => setEdited({})}>
      Register a script
    </Button>
  );
  const tools = owner && script && (
    <>
      <Button quiet icon={Pencil} label={`Edit ${script.name}`} onClick={() => setEdited(script)} />
      <DeleteButton route={`scripts/${script.id}`} what={script.name} onDone={scripts.reload} />
    </>
  );

  return (
    <Page title="Analysis" about={about} actions={register}>
      <div class="split">
        <Card title="Scripts" actions={tools}>
          <Loaded query={scripts}>
            {(all) =>
              script ? (
                <div class="stack padded">
                  <ul class="choices">
                    {all.map(({ id, name, shared }) => (
                      <li key={id}>
                        <button
                          class="leaf"
                          aria-pressed={id === script.id}
                          onClick={() => choose(id)}
                        >
                          <FlaskConical size={14} />
                          <span class="clip">{name}</span>
                          {owner && shared && <small>shared</small>}
                        </button>
                      </li>
                    ))}
                  </ul>
                  {owner ? (
                    <ScriptForm
                      key={JSON.stringify(script)}
                      script={script}
                      datasets={list?.datasets ?? []}
                      onRun={analyses.reload}
                    />
                  ) : (
                    <ScriptView script={script} />
                  )}
                </div>
              ) : (
                <Empty icon={FlaskConical} title={owner ? "No scripts yet" : "No script is shared"}>
                  {owner && (
                    <p>
                      Upload or type a script in Python, R or any other language, name its inputs
                      and outputs, and it gets a form here.
                    </p>
                  )}
                </Empty>
              )
            }
          </Loaded>
        </Card>
        <Card title="Results" about={analyses.data?.length || ""}>
          <Loaded query={analyses}>
            {(all) => (
              <>
                {!all.length && <Empty icon={FlaskConical} title="No results yet" />}
                {results.map((analysis) => (
                  <Result
                    key={analysis.id}
                    analysis={analysis}
                    runs={list?.runs ?? []}
                    onRun={analyses.reload}
                  />
                ))}
                {more}
              </>
            )}
          </Loaded>
        </Card>
      </div>
      {edited && (
        <ScriptDialog
          script={edited}
          onSaved={(id) => (choose(id), scripts.reload())}
          onClose={() => setEdited(undefined)}
        />
      )}
    </Page>
  );
}
