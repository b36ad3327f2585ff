import type { Kind, Link, Node, Trigger } from "../api/types";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export const TRIGGERS: Record<Trigger, string> = { success: "On success", failure: "On failure", always: "Always" };

export const KINDS: Record<Kind, string> = {
  job_template: "Playbook",
  workflow_job_template: "Workflow",
  workflow_approval: "Approval",
  project: "Repository pull",
  inventory_source: "Inventory source",
  system_job_template: "System job",
};

export const titleOf = ({ identifier, target }: Node) => (UUID.test(identifier) && target ? target : identifier);

export function titleIn(nodes: Node[], identifier: string): string {
  const node = nodes.find((each) => each.identifier === identifier);
  return node ? titleOf(node) : identifier;
}

export function whatItRuns(node: Node): string {
  if (!node.target) return "No target";
  return titleOf(node) === node.target && node.kind ? KINDS[node.kind] : node.target;
}

export const testOf = ({ condition }: Pick<Link, "condition">) =>
  condition ? `${condition.key} ${condition.negated ? "≠" : "="} ${condition.expected}` : "";
