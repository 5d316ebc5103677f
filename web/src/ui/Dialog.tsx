import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "./action";
import { Button, classes } from "./controls";
import { Failure } from "./states";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement as HTMLElement | null];
    element?.showModal();
    return () => {
      element?.close();
      opener?.focus();
    };
  }, []);
  return (
    <dialog ref={dialog} class={classes("", { wide })} aria-label={title} onCancel={onClose}>
      <header>
        <h2 class="clip">{title}</h2>
        <Button quiet icon={X} label="Close" onClick={onClose} />
      </header>
      <div class="stack">{children}</div>
    </dialog>
  );
}

/** Closes once `onSubmit` has succeeded, and otherwise shows why it failed. */
export function FormDialog(props: DialogProps & { action: string; onSubmit(): unknown }) {
  const { run, busy, error } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    run(async () => {
      await props.onSubmit();
      props.onClose();
    });
  };
  return (
    <Dialog {...props}>
      <form class="stack" onSubmit={submit}>
        {props.children}
        <Failure error={error} />
        <footer>
          <Button onClick={props.onClose}>Cancel</Button>
          <Button primary type="submit" busy={busy}>
            {props.action}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
