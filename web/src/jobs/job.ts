/** What the pages make of a job and its nodes. */

import { navigate } from "wouter/use-browser-location";
import type { Job, JobDetail, JobNode, NodeState, Schemas } from "../api/types";
import { announce } from "../ui/Notices";
import type { State } from "../ui/Status";

export const TYPES: Record<Job["type"], string> = {
  workflow_job: "Workflow",
  job: "Playbook",
  workflow_approval: "Approval",
  project_update: "Repository pull",
  inventory_update: "Inventory source",
};

export const isActive = ({ status }: { status: string }) => status === "pending" || status === "running";

export const hasFailed = ({ status }: { status: string }) => status === "failed" || status === "error";

export function stateOf(job: Job): State {
  if (job.stopping) return "stopping";
  return isActive(job) && job.waiting_approvals.length ? "waiting" : job.status;
}

export function stateOfNode({ status, job, kind }: JobNode): State {
  if (status !== "pending") return status;
  return job === null ? "not_started" : kind === "workflow_approval" ? "waiting" : "pending";
}

export type Changes = { job?: Job; nodes: Map<string, NodeState> };

/** A read and the stream can overtake each other, so each part is taken from whichever is further on. */
export function withChanges(detail: JobDetail, changes: Changes): JobDetail {
  const streamed = changes.job;
  const isNewer = streamed && isActive(detail.job) && streamed.sequence >= detail.job.sequence;
  const nodes = detail.nodes.map((node) => {
    const change = changes.nodes.get(node.identifier);
    return change && change.sequence > node.sequence ? { ...node, ...change } : node;
  });
  return { ...detail, job: isNewer ? streamed : detail.job, nodes };
}

export function openLaunched({ job, warnings }: Schemas["Launched"]) {
  if (warnings.length) announce(warnings.join("\n"), "orange");
  navigate(`/jobs/${job.id}`);
}
