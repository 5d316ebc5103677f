import { session } from "../api/client";
import { Dialog } from "../ui/Dialog";

const KEYS = [
  ["/", "Search the runs or variables"],
  ["Space", "Play or pause"],
  ["← →", "The previous or next step"],
  ["Home End", "The first step; the newest, which is then followed"],
  ["C", "The calculator"],
  ["N", "Notes"],
  ["+ − 0", "On a plot: zoom in, out, and back. Or drag over it, and double-click"],
  ["Ctrl+S", "Save the workflow"],
  ["Ctrl+Z Ctrl+Y", "Undo or redo a change to the workflow"],
  ["Esc", "Close a dialog or menu"],
] as const;

export function Help({ onClose }: { onClose(): void }) {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl class="facts">
        {KEYS.map(([keys, meaning]) => (
          <>
            <dt>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </>
        ))}
      </dl>
      <p class="muted">
        Weir {session.value?.version} ·{" "}
        <a href="licences.txt" target="_blank">
          Licences of the page's libraries
        </a>
      </p>
    </Dialog>
  );
}
