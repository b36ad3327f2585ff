import type { UseQueryResult } from "@tanstack/react-query";
import { Check, EyeOff, Minus, Pencil, Unplug, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/types";
import { hereWith } from "../ui/address";
import { Button } from "../ui/Button";
import { Field, SearchBox } from "../ui/Field";
import { matches } from "../ui/format";
import { Loaded } from "../ui/Notices";

const OUTCOMES = {
  ok: { Icon: Check, tone: "green" },
  changed: { Icon: Pencil, tone: "orange" },
  skipped: { Icon: Minus, tone: "grey" },
  ignored: { Icon: EyeOff, tone: "grey" },
  failed: { Icon: X, tone: "red" },
  unreachable: { Icon: Unplug, tone: "red" },
};
const PAGE = { hosts: 20, tasks: 150 };

type Tasks = Schemas["Tasks"];

const toLine = (line: number) => hereWith({ show: null, line: line + 1 });

export function HostsByTask({ query, tabs }: { query: UseQueryResult<Tasks>; tabs: ReactNode }) {
  const [search, setSearch] = useState("");
  const [notable, setNotable] = useState("");
  return (
    <>
      <div className="toolbar">
        {tabs}
        <SearchBox label="Filter hosts" value={search} onChange={setSearch} />
        <Field name="notable" label="Only changed or failed" type="checkbox" value={notable} onChange={setNotable} />
      </div>
      <Loaded query={query}>{(data) => <Grid {...chosen(data, search, !!notable)} />}</Loaded>
    </>
  );
}

/** The hosts that failed come first. */
function chosen({ hosts, tasks }: Tasks, search: string, onlyNotable: boolean) {
  const hostsWith = ({ results }: Tasks["tasks"][number], ...tones: string[]) =>
    Object.entries(results).flatMap(([host, { outcome }]) => (tones.includes(OUTCOMES[outcome].tone) ? host : []));
  const failed = new Set(tasks.flatMap((task) => hostsWith(task, "red")));
  const wanted = (host: string) => matches(search, host);
  return {
    hosts: hosts.filter(wanted).sort((one, other) => Number(failed.has(other)) - Number(failed.has(one))),
    tasks: tasks.filter((task) => !onlyNotable || hostsWith(task, "red", "orange").some(wanted)),
  };
}

function Grid({ hosts, tasks }: Pick<Tasks, "hosts" | "tasks">) {
  const [most, setMost] = useState(PAGE);
  const columns = hosts.slice(0, most.hosts);
  if (!tasks.length || !hosts.length) return <p className="loading">No results to show.</p>;
  return (
    <section className="scrolling table grid" aria-label="Hosts by task" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th>Task</th>
            {columns.map((host) => (
              <th key={host}>{host}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {tasks.slice(0, most.tasks).map(({ name, play, is_handler, line, results }) => (
            <tr key={line}>
              <th scope="row">
                <Link href={toLine(line)} className="name">
                  {name || "Task"}
                </Link>{" "}
                {is_handler && <span className="tag">handler</span>} <span className="quiet small">{play}</span>
              </th>
              {columns.map((host) => (
                <td key={host}>
                  {Object.hasOwn(results, host) && <Result {...(results[host] as Schemas["HostResult"])} />}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {(["hosts", "tasks"] as const).map((noun) => {
        const left = { hosts, tasks }[noun].length - most[noun];
        return (
          left > 0 && (
            <Button key={noun} onClick={() => setMost({ ...most, [noun]: most[noun] + PAGE[noun] })}>
              Show more {noun} ({left} left)
            </Button>
          )
        );
      })}
    </section>
  );
}

function Result({ outcome, line }: Schemas["HostResult"]) {
  const { Icon, tone } = OUTCOMES[outcome];
  return (
    <Link href={toLine(line)} className={`tag ${tone}`}>
      <Icon />
      {outcome}
    </Link>
  );
}
