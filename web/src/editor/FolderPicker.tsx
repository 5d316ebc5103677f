import { CornerLeftUp, File, Folder } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useQuery } from "../api/query";
import type { FolderEntry } from "../api/types";
import { folderOf } from "../ui/format";
import { Loaded, Notice } from "../ui/states";

const DATA_FOLDERS = /\.(weir|bp)$|^weir-runs$/;

/** Lists folders and the files that match `wanted`. A click picks either, and enters a folder. */
export function FolderPicker(props: { start: string; wanted: RegExp; onPick(path: string): void }) {
  const [folder, setFolder] = useState(props.start);
  const query = useQuery<{ entries: FolderEntry[]; truncated: boolean }>(
    api("folder", { path: folder || null }),
  );
  const row = (name: string, path: string, Icon: typeof File) => (
    <li key={name}>
      <button
        type="button"
        class="leaf"
        onClick={() => (props.onPick(path), Icon === File || setFolder(path))}
      >
        <Icon size={14} />
        <span class="clip">{name}</span>
      </button>
    </li>
  );
  return (
    <Loaded query={query}>
      {({ entries, truncated }) => (
        <>
          {truncated && <Notice>The folder is too large to list in full.</Notice>}
          <ul class="choices">
            {folder && row("..", folderOf(folder), CornerLeftUp)}
            {entries
              .filter((entry) =>
                entry.folder ? !DATA_FOLDERS.test(entry.name) : props.wanted.test(entry.name),
              )
              .map((entry) => row(entry.name, entry.path, entry.folder ? Folder : File))}
          </ul>
        </>
      )}
    </Loaded>
  );
}
