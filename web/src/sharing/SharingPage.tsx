import { Copy, Pencil, UserPlus, Users } from "lucide-preact";
import { useState } from "preact/hooks";
import { useCollection } from "../api/live";
import { route } from "../shell/route";
import { Button } from "../ui/controls";
import { DeleteButton } from "../ui/DeleteButton";
import { Dialog } from "../ui/Dialog";
import { moment } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { copy } from "../ui/toast";
import { CollaboratorDialog, ROLES, type Collaborator } from "./CollaboratorDialog";

function Invitation({ invited, onClose }: { invited: Collaborator; onClose(): void }) {
  const address = `${location.origin}${location.pathname}?token=${invited.token}`;
  const port = location.port;
  return (
    <Dialog title={`The link for ${invited.name}`} onClose={onClose}>
      <p>It is shown only now. Whoever has it has this access, until you revoke it.</p>
      <div class="row">
        <input
          class="mono"
          readonly
          aria-label="Link"
          value={address}
          onFocus={(event) => event.currentTarget.select()}
        />
        <Button primary icon={Copy} onClick={() => copy(address, "the link")}>
          Copy
        </Button>
      </div>
      <p class="muted">
        The server listens on loopback. From another machine, first forward its port:{" "}
        <code>
          ssh -L {port}:127.0.0.1:{port} HOST
        </code>
      </p>
    </Dialog>
  );
}

export default function SharingPage() {
  const collaborators = useCollection("collaborators");
  const run = route.value.parameters.get("run");
  const [edited, setEdited] = useState<Partial<Collaborator> | undefined>(
    run ? { runs: [run] } : undefined,
  );
  const [invited, setInvited] = useState<Collaborator>();
  const saved = (collaborator: Collaborator) => {
    collaborators.reload();
    if (collaborator.token) setInvited(collaborator);
  };
  const invite = (
    <Button primary icon={UserPlus} onClick={() => setEdited({})}>
      Add a collaborator
    </Button>
  );
  const tools = (one: Collaborator) => (
    <>
      <Button quiet icon={Pencil} label={`Edit ${one.name}`} onClick={() => setEdited(one)} />
      <DeleteButton
        route={`collaborators/${one.id}`}
        what={one.name}
        verb="Revoke"
        onDone={collaborators.reload}
      />
    </>
  );

  return (
    <Page
      title="Sharing"
      about="Let others see chosen runs. Only you can launch or edit."
      actions={invite}
    >
      <Card title="Collaborators" about={collaborators.data?.length || ""}>
        <Loaded query={collaborators}>
          {(all) =>
            all.length ? (
              <Table
                label="Collaborators"
                rows={all}
                columns={[
                  ["Name", ({ name }) => <strong>{name}</strong>],
                  ["Access", ({ role }) => ROLES.find(([one]) => one === role)?.[1]],
                  ["Runs and data", ({ runs }) => runs.join(", "), "prose"],
                  ["Since", ({ created }) => moment(created), "muted"],
                  ["", tools, "actions"],
                ]}
              />
            ) : (
              <Empty icon={Users} title="Nothing is shared">
                <p>Each collaborator gets a link of their own, which you can revoke.</p>
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {edited && (
        <CollaboratorDialog
          collaborator={edited}
          onSaved={saved}
          onClose={() => setEdited(undefined)}
        />
      )}
      {invited && !edited && <Invitation invited={invited} onClose={() => setInvited(undefined)} />}
    </Page>
  );
}
