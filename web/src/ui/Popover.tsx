import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./controls";

const MARGIN = 8;

/** A button that opens a box beside it. With `menu`, a click inside closes the box. */
export function Popover(props: {
  icon: LucideIcon;
  label: string;
  menu?: boolean;
  children: ComponentChildren;
}) {
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);

  useLayoutEffect(() => {
    const anchor = box.current?.previousElementSibling?.getBoundingClientRect();
    if (!open || !anchor || !box.current) return;
    const { offsetWidth, offsetHeight, style } = box.current;
    style.left = `${Math.max(MARGIN, anchor.right - offsetWidth)}px`;
    style.top = `${Math.min(anchor.bottom + 4, innerHeight - offsetHeight - MARGIN)}px`;
  }, [open]);

  return (
    <>
      <Button quiet icon={props.icon} label={props.label} popovertarget={id} />
      <div
        ref={box}
        id={id}
        popover="auto"
        class={props.menu ? "menu" : "stack"}
        onToggle={(event) => setOpen(event.newState === "open")}
        onClick={() => props.menu && box.current?.hidePopover()}
      >
        {open && props.children}
      </div>
    </>
  );
}
