import { Boxes, FileCode, GitPullRequestArrow, Merge, Server, UserCheck, Workflow, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { Node } from "../api/types";
import { STATES, type State, Status } from "../ui/Status";
import { Elapsed } from "../ui/Time";
import { KINDS, titleOf, whatItRuns } from "./names";

const ICONS = {
  job_template: FileCode,
  workflow_job_template: Workflow,
  workflow_approval: UserCheck,
  project: GitPullRequestArrow,
  inventory_source: Server,
  system_job_template: Wrench,
};

/** What a view adds to a node. */
export type Look = {
  state?: State;
  elapsed?: number;
  /** Makes the duration a live timer. */
  since?: string | null;
  /** The positions of its links that have fired. */
  fired?: number[];
  flag?: "error" | "warning" | "would fail";
  /** Buttons on its lower edge. */
  tools?: ReactNode;
};

type Props = { node: Node; look: Look; selected: boolean; onOpen?: () => void };

export function Card({ node, look: { state, elapsed, since, flag, tools }, selected, onOpen }: Props) {
  const Icon = node.kind ? ICONS[node.kind] : Boxes;
  const Face = onOpen ? "button" : "div";
  return (
    <div className={`node ${state ? STATES[state].tone : "plain"}`} data-state={state} data-node={node.identifier}>
      <Face
        className="face"
        onClick={onOpen}
        aria-current={selected || undefined}
        title={`${titleOf(node)}\n${whatItRuns(node)}`}
      >
        <span className="line">
          <strong className="clipped">{titleOf(node)}</strong>{" "}
          {node.converge && (
            <span className="tag" title="All parents must converge">
              <Merge />
              ALL
            </span>
          )}
        </span>{" "}
        <span className="line quiet">
          <Icon />
          <span className="clipped">{whatItRuns(node)}</span>
        </span>{" "}
        <span className="line apart">
          {state ? <Status state={state} /> : <span className="quiet">{node.kind && KINDS[node.kind]}</span>}{" "}
          {elapsed !== undefined && <Elapsed seconds={elapsed} since={since} />}
          {flag && <span className={`tag ${flag === "error" ? "red" : "orange"}`}>{flag}</span>}
        </span>
      </Face>
      {tools && <div className="tools nopan">{tools}</div>}
    </div>
  );
}
