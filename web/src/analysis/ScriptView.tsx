// A shared script, as a collaborator reads it.

import { Download, FileCode } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Script } from "../api/types";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Facts } from "../ui/layout";
import { saveBlob } from "../ui/save";
import { joinWords } from "../ui/words";

const listed = (parts: { name: string; type: string }[]) =>
  parts.map(({ name, type }) => `${name} (${type})`).join(", ");

export function ScriptView({ script }: { script: Script }) {
  const { description, command, inputs, outputs, source } = script;
  const [reading, setReading] = useState(false);
  return (
    <>
      {description && <p class="muted">{description}</p>}
      <code>{joinWords(command)}</code>
      <Facts
        facts={[
          ["Inputs", listed(inputs)],
          ["Outputs", listed(outputs)],
        ]}
      />
      {source && (
        <Button icon={FileCode} onClick={() => setReading(true)}>
          Read the source
        </Button>
      )}
      {source && reading && (
        <Dialog wide title={source.file} onClose={() => setReading(false)}>
          <pre class="log" tabIndex={0}>
            {source.text}
          </pre>
          <footer>
            <Button icon={Download} onClick={() => saveBlob(new Blob([source.text]), source.file)}>
              Save
            </Button>
          </footer>
        </Dialog>
      )}
    </>
  );
}
