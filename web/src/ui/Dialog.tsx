import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { Button, IconButton } from "./Button";
import { Failure } from "./Notices";

type Props = { title: string; edited?: boolean; onClose: () => void; size?: "wide" | "huge"; children?: ReactNode };

export function Dialog({ title, onClose, size, children, edited }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input:read-write, textarea, select")?.focus();
    return () => element?.close();
  }, []);
  useEffect(() => {
    if (!edited) return;
    const hold = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", hold);
    return () => window.removeEventListener("beforeunload", hold);
  }, [edited]);

  function leave(event: { preventDefault(): void }) {
    event.preventDefault();
    if (!edited || window.confirm("Discard what you have entered?")) onClose();
  }
  return createPortal(
    <dialog
      ref={dialog}
      className={size}
      aria-labelledby={heading}
      onCancel={leave}
      onKeyDown={(event) => {
        event.stopPropagation();
        if (event.key === "Escape") leave(event);
      }}
    >
      <div className="dialog-head">
        <h2 id={heading}>{title}</h2>
        <IconButton Icon={X} label="Close" onClick={leave} />
      </div>
      {children}
    </dialog>,
    document.body,
  );
}

type ActionProps = Omit<Props, "children"> & {
  action: string;
  /** The dialog closes when this succeeds, unless it gives "stay", and shows the reason when it does not. */
  run: () => unknown;
  danger?: boolean;
  disabled?: boolean;
  /** Its inputs are only switches, so leaving it needs no question. */
  fleeting?: boolean;
  dismissal?: string;
  extra?: ReactNode;
  children?: ReactNode | ((error: Error | null) => ReactNode);
};

export function ActionDialog({
  action,
  run,
  danger,
  disabled,
  fleeting,
  dismissal,
  extra,
  children,
  ...dialog
}: ActionProps) {
  const [edited, setEdited] = useState(false);
  const attempt = useMutation({
    mutationFn: async () => run(),
    onSuccess: (next) => next === "stay" || dialog.onClose(),
  });
  return (
    <Dialog {...dialog} edited={edited || dialog.edited}>
      <form
        onChange={() => setEdited(!fleeting)}
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!attempt.isPending) attempt.mutate();
        }}
      >
        <div className="dialog-body">{typeof children === "function" ? children(attempt.error) : children}</div>
        <Failure error={attempt.error} />
        <div className="dialog-foot">
          <div className="row grow">{extra}</div>
          <Button onClick={dialog.onClose}>{dismissal ?? "Cancel"}</Button>
          <Button
            type="submit"
            className={danger ? "danger" : "primary"}
            disabled={disabled}
            aria-busy={attempt.isPending}
          >
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

/** Holds the one dialog that a component has open. */
export function useDialog() {
  const [shown, setShown] = useState<{ make: (close: () => void) => ReactNode }>();
  const open = (make: (close: () => void) => ReactNode) => setShown({ make });
  // A dialog that has opened the next one must not close that.
  const dialog = shown?.make(() => setShown((current) => (current === shown ? undefined : current)));
  const confirm = (title: string, text: string, action: string, run: () => unknown) =>
    open((close) => (
      <ActionDialog title={title} action={action} run={run} onClose={close} dismissal="Go back" danger>
        <p>{text}</p>
      </ActionDialog>
    ));
  return { dialog, open, confirm };
}
