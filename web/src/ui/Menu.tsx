import { type KeyboardEvent, type ReactNode, useId, useRef, useState } from "react";

export type MenuItem = { label: string; choose: () => void };

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

/** A popover, so that no table or graph clips it, and the browser closes it on Escape or a click elsewhere. */
export function Menu(props: { label?: string; className?: string; items: MenuItem[]; children: ReactNode }) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const [isOpen, setOpen] = useState(false);

  function place(menu: HTMLElement) {
    const anchor = button.current?.getBoundingClientRect();
    if (!anchor) return;
    const fitsBelow = anchor.bottom + menu.offsetHeight + 8 < innerHeight;
    menu.style.top = `${fitsBelow ? anchor.bottom + 4 : anchor.top - menu.offsetHeight - 4}px`;
    menu.style.left = `${Math.max(8, anchor.right - menu.offsetWidth)}px`;
    menu.querySelector("button")?.focus();
  }
  function move(event: KeyboardEvent<HTMLElement>) {
    const entries = [...event.currentTarget.querySelectorAll("button")];
    const step = STEPS[event.key];
    if (event.key === "Tab") event.currentTarget.hidePopover();
    if (!step) return;
    event.preventDefault();
    entries.at((entries.indexOf(event.target as HTMLButtonElement) + step) % entries.length)?.focus();
  }
  return (
    <>
      <button
        ref={button}
        type="button"
        className={props.className}
        popoverTarget={id}
        aria-label={props.label}
        title={props.label}
        aria-haspopup="menu"
        aria-expanded={isOpen}
      >
        {props.children}
      </button>
      <div
        id={id}
        popover="auto"
        role="menu"
        className={`menu nopan${isOpen ? " placed" : ""}`}
        onKeyDown={move}
        onToggle={(event) => {
          setOpen(event.newState === "open");
          if (event.newState === "open") place(event.currentTarget);
        }}
      >
        {props.items.map(({ label, choose }) => (
          <button
            key={label}
            type="button"
            role="menuitem"
            onClick={(event) => {
              event.currentTarget.parentElement?.hidePopover();
              choose();
            }}
          >
            {label}
          </button>
        ))}
      </div>
    </>
  );
}
