// What a run made, and a closer look at one file.

import { Download, File, FileText, GitFork } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { LineageDialog } from "../graph/LineageDialog";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { baseName } from "../ui/format";
import { saveUrl } from "../ui/save";
import { useShown } from "../ui/Table";
import { toastFailure } from "../ui/toast";
import { Log } from "./Log";

interface MadeFile {
  path: string;
  type: string;
}

function FileDialog({ path, type, onClose }: MadeFile & { onClose(): void }) {
  const [tracing, setTracing] = useState(false);
  if (tracing) return <LineageDialog of={{ path }} onClose={onClose} />;
  return (
    <Dialog wide={type === "image" || type === "text"} title={path} onClose={onClose}>
      {type === "image" && <img class="picture" src={api("file", { path })} alt={path} />}
      {type === "text" && <Log path={path} />}
      <footer>
        <Button icon={GitFork} onClick={() => setTracing(true)}>
          Lineage
        </Button>
        <Button
          icon={Download}
          disabled={type === "other"}
          onClick={() => saveUrl(api("file", { path, download: 1 })).catch(toastFailure)}
        >
          Save
        </Button>
      </footer>
    </Dialog>
  );
}

export function Files({ files }: { files: MadeFile[] }) {
  const [opened, open] = useState<MadeFile>();
  const [shown, more] = useShown(files, 48);
  return (
    <>
      <div class="gallery">
        {shown.map(({ path, type }) => (
          <button key={path} title={path} onClick={() => open({ path, type })}>
            {type === "image" ? (
              <img loading="lazy" src={api("file", { path })} alt="" />
            ) : (
              <span class="sheet">
                {type === "text" ? <FileText size={28} /> : <File size={28} />}
              </span>
            )}
            <span class="clip">{baseName(path)}</span>
          </button>
        ))}
      </div>
      {more}
      {opened && <FileDialog {...opened} onClose={() => open(undefined)} />}
    </>
  );
}
