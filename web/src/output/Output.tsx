import "../styles/output.css";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDownToLine, ChevronDown, ChevronUp, CircleX, Download } from "lucide-react";
import { memo, type ReactNode, useDeferredValue, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import type { Job } from "../api/types";
import { isActive } from "../jobs/job";
import { amend, hereWith, useParameter } from "../ui/address";
import { Button, IconButton } from "../ui/Button";
import { SearchBox } from "../ui/Field";
import { Loaded, Notice } from "../ui/Notices";
import { linesWith, piecesOf } from "./lines";
import { useOutput } from "./useOutput";

const LINE_HEIGHT = 20;
const NONE: string[] = [];
const estimateSize = () => LINE_HEIGHT;

/** `failure` is the line to open at. Lines count from 0, except on the screen and in the address. */
export function Output({ job, tabs, failure = null }: { job: Job; tabs?: ReactNode; failure?: number | null }) {
  const query = useOutput(job);
  const lines = query.data?.lines ?? NONE;
  const count = lines.length - Number(lines.at(-1) === "");
  const asked = Number(useParameter("line")) - 1;
  const [typed, setTyped] = useState("");
  const [step, setStep] = useState(0);
  const search = useDeferredValue(typed);
  const found = useMemo(() => linesWith(lines, search), [lines, search]);
  const position = ((step % found.length) + found.length) % found.length;
  const marked = found[position] ?? (asked >= 0 ? asked : failure);

  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(isActive(job));
  const rows = useVirtualizer({ count, estimateSize, getScrollElement: () => scroller.current, overscan: 12 });
  function reveal(line: number) {
    following.current = false;
    rows.scrollToIndex(line, { align: "center" });
  }
  function toTheEnd() {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }
  const target = marked !== null && marked < count ? marked : null;
  const height = rows.getTotalSize();
  const onTarget = useEffectEvent(reveal);
  const onGrowth = useEffectEvent(() => following.current && toTheEnd());
  useEffect(() => void (target !== null && onTarget(target)), [target]);
  useEffect(() => void (height && onGrowth()), [height]);
  const lastTop = useRef(0);

  return (
    <>
      <div className="toolbar">
        {tabs}
        <SearchBox
          label="Search output"
          value={typed}
          onChange={(text) => {
            setTyped(text);
            setStep(0);
          }}
          onKeyDown={({ key, shiftKey }) => key === "Enter" && setStep(step + (shiftKey ? -1 : 1))}
        />
        <span className="quiet figure" role="status">
          {search && (found.length ? `${position + 1} of ${found.length}` : "No match")}
        </span>
        {found.length > 1 && <IconButton Icon={ChevronUp} label="Previous match" onClick={() => setStep(step - 1)} />}
        {found.length > 1 && <IconButton Icon={ChevronDown} label="Next match" onClick={() => setStep(step + 1)} />}
        <span className="grow" />
        {failure !== null && (
          <Button
            Icon={CircleX}
            onClick={() => {
              setTyped("");
              amend({ line: null });
              reveal(failure);
            }}
          >
            First failure
          </Button>
        )}
        <IconButton Icon={ArrowDownToLine} label="Go to the end" onClick={toTheEnd} />
        <a className="button" href={`/api/v1/jobs/${job.id}/output.txt`} download>
          <Download />
          Download
        </a>
      </div>
      {query.data?.more && job.type === "workflow_job" && (
        <Notice tone="orange">This is only the start of the output. Open a node, or download all of it.</Notice>
      )}
      <section
        ref={scroller}
        className="output"
        aria-label="Output"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
          const isAtEnd = scrollHeight - scrollTop - clientHeight < LINE_HEIGHT;
          following.current = isAtEnd ? target === null : following.current && scrollTop >= lastTop.current;
          lastTop.current = scrollTop;
        }}
      >
        <Loaded query={query}>
          {({ ended }) => !count && <p className="loading">{ended ? "No output." : "No output yet."}</p>}
        </Loaded>
        <div style={{ height }}>
          {rows.getVirtualItems().map(({ index, start }) => (
            <div
              key={index}
              ref={rows.measureElement}
              data-index={index}
              className={index === marked ? "marked" : undefined}
              style={{ top: start }}
            >
              <Link href={hereWith({ line: index + 1 })} tabIndex={-1} replace>
                {index + 1}
              </Link>
              <Line text={lines[index] ?? ""} search={search} />
            </div>
          ))}
        </div>
      </section>
    </>
  );
}

const Line = memo(({ text, search }: { text: string; search: string }) => (
  <samp>
    {piecesOf(text, search).map(({ text, style, found }, index) => (
      <span key={index} className={style}>
        {found ? <mark>{text}</mark> : text}
      </span>
    ))}
  </samp>
));
