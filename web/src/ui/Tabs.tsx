import type { KeyboardEvent } from "react";

type Props<T> = { label: string; tabs: Record<string, string>; current: T; onChange: (tab: T) => void };

export function Tabs<T extends string>({ label, tabs, current, onChange }: Props<T>) {
  function move(event: KeyboardEvent<HTMLElement>) {
    const { previousElementSibling, nextElementSibling, parentElement } = event.currentTarget;
    const next = {
      ArrowLeft: previousElementSibling ?? parentElement?.lastElementChild,
      ArrowRight: nextElementSibling ?? parentElement?.firstElementChild,
    }[event.key];
    if (!(next instanceof HTMLElement)) return;
    next.focus();
    next.click();
  }
  return (
    <div className="tabs" role="tablist" aria-label={label}>
      {Object.entries(tabs).map(([tab, title]) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === current}
          tabIndex={tab === current ? 0 : -1}
          onClick={() => onChange(tab as T)}
          onKeyDown={move}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
