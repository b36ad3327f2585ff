import type { FieldSpec } from "../ui/Field";

/** What a launch, a schedule and a node can all set. */
export const LAUNCH_SETTINGS: FieldSpec[] = [
  { name: "inventory", label: "Inventory" },
  { name: "limit", label: "Limit" },
  { name: "job_tags", label: "Job tags" },
  { name: "skip_tags", label: "Skip tags" },
  { name: "scm_branch", label: "Branch" },
];

export const EXTRA_VARS: FieldSpec = { name: "extra_vars", label: "Extra vars", type: "code", help: "YAML or JSON." };
