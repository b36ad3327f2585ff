import { useEffect, useState } from "react";
import { serverNow } from "../api/client";
import { duration } from "./format";

const DAY = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" } as const;
const THIS_YEAR = new Intl.DateTimeFormat(undefined, DAY);
const OTHER_YEAR = new Intl.DateTimeFormat(undefined, { ...DAY, year: "numeric" });

export function Time({ at }: { at: string | null }) {
  if (!at) return <span className="quiet">–</span>;
  const date = new Date(at);
  return (
    <time dateTime={at} title={date.toString()}>
      {(date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(date)}
    </time>
  );
}

/** Counts up from `since` while there is one. */
export function Elapsed({ seconds, since }: { seconds: number; since?: string | null }) {
  const [, tick] = useState(0);
  useEffect(() => {
    if (!since) return;
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [since]);
  const shown = since
    ? duration(Math.floor((serverNow() - Date.parse(since)) / 1000)).replace(".0", "")
    : duration(seconds);
  return <span className="figure">{shown}</span>;
}
