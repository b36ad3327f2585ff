/** What the pages say besides their content: refusals, emptiness, waiting, and news of what an action did. */

import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon, TriangleAlert, X } from "lucide-react";
import type { ReactNode } from "react";
import { isFinal } from "../api/refusal";
import { store } from "./store";

export function Notice({ tone, children }: { tone: "red" | "orange"; children: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role={tone === "red" ? "alert" : "status"}>
      {tone === "red" ? <CircleAlert /> : <TriangleAlert />}
      <div>{children}</div>
    </div>
  );
}

export const Failure = ({ error }: { error: Error | null | undefined }) =>
  error ? <Notice tone="red">{error.message}</Notice> : null;

export function Empty({ Icon, title, children }: { Icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export const Loading = () => (
  <p className="loading" role="status">
    Loading…
  </p>
);

/** What was read stays on the page while the server is out of reach. */
export function Loaded<T>(props: {
  query: Pick<UseQueryResult<T>, "data" | "error">;
  children: (data: T) => ReactNode;
}) {
  const { data, error } = props.query;
  if (error && (data === undefined || isFinal(error))) return <Failure error={error} />;
  return data === undefined ? <Loading /> : props.children(data);
}

const toasts = store<{ text: string; tone: string }[]>([]);
const dismiss = (toast: unknown) => toasts.set(toasts.get().filter((each) => each !== toast));

/** Good news goes away by itself. A warning stays until it is dismissed. */
export function announce(text: string, tone: "green" | "orange" | "red" = "green") {
  const toast = { text, tone };
  toasts.set([...toasts.get().filter((each) => each.text !== text), toast].slice(-4));
  if (tone === "green") setTimeout(() => dismiss(toast), 4000);
}

export const announceFailure = (error: Error) => announce(error.message, "red");

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {toasts.use().map((toast) => (
        <div key={toast.text} className={`notice ${toast.tone}`}>
          <div>{toast.text}</div>
          <button type="button" className="icon" aria-label="Dismiss" onClick={() => dismiss(toast)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
