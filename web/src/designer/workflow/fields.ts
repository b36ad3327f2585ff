/** The keys of a node that its dialog edits. */

import { LAUNCH_SETTINGS } from "../../launch/settings";
import { type FieldSpec, optionsOf } from "../../ui/Field";

export const APPROVAL = "workflow_approval";
export const CONVERGE = "all_parents_must_converge";

export const CONVERGE_FIELD: FieldSpec = {
  name: CONVERGE,
  label: "All parents must converge",
  type: "checkbox",
  help: "Wait until every incoming link has fired. Otherwise the first one starts the node.",
};

const NOT_SET: [string, string] = ["", "Not set"];
const TIMEOUT: FieldSpec = { name: "timeout", label: "Timeout (seconds)", type: "number", placeholder: "None" };
const ONLY_IF: FieldSpec = { name: "if_extra_var", label: "Run only if this variable is true" };
const RETRIES: FieldSpec = { name: "max_retries", label: "Retries", type: "number", placeholder: "0" };
const VARIABLES: FieldSpec[] = [
  { name: "extra_vars_key", label: "Take the launch values from this key" },
  { name: "extra_data", label: "Extra data", type: "code", help: "Variables for this node, as YAML or JSON." },
];
const [INVENTORY, ...OTHER_LAUNCH_SETTINGS] = LAUNCH_SETTINGS as [FieldSpec, ...FieldSpec[]];

/** `where` is asked together with the target, and `how` after it. */
export function fieldsFor(kind = ""): { where: FieldSpec[]; how: FieldSpec[] } {
  if (kind === APPROVAL) {
    return {
      where: [{ name: "description", label: "Message", type: "textarea" }],
      how: [
        TIMEOUT,
        {
          name: "on_timeout",
          label: "On timeout",
          options: [
            ["", "Deny"],
            ["approve", "Approve"],
          ],
        },
        { name: "required_approvals", label: "Required approvals", type: "number", placeholder: "1" },
        {
          name: "context_template",
          label: "Context template",
          type: "code",
          help: "Jinja over the received data, shown to the approver.",
        },
      ],
    };
  }
  if (kind === "workflow_job_template")
    return { where: [INVENTORY], how: [...OTHER_LAUNCH_SETTINGS, RETRIES, ONLY_IF, ...VARIABLES] };
  if (kind === "project") return { where: [], how: [...LAUNCH_SETTINGS.slice(-1), TIMEOUT, RETRIES, ONLY_IF] };
  if (kind && kind !== "job_template") return { where: [], how: [ONLY_IF] };
  return {
    where: [
      INVENTORY,
      { name: "playbook_repository", label: "Repository", placeholder: "The project folder" },
      { name: "runner", label: "Runner", placeholder: "Onward's own engine" },
      { name: "queue", label: "Queue" },
    ],
    how: [
      { name: "credentials", label: "Credentials", placeholder: "Separated by commas" },
      ...OTHER_LAUNCH_SETTINGS,
      { name: "job_type", label: "Job type", options: [NOT_SET, ["run", "Run"], ["check", "Check"]] },
      { name: "diff_mode", label: "Show changes (diff)", options: [NOT_SET, ["true", "Yes"], ["false", "No"]] },
      { name: "verbosity", label: "Verbosity", type: "number", options: [NOT_SET, ...optionsOf([..."012345"])] },
      { name: "forks", label: "Forks", type: "number" },
      TIMEOUT,
      RETRIES,
      { name: "job_slice_count", label: "Job slices", type: "number", placeholder: "1" },
      ONLY_IF,
      ...VARIABLES,
    ],
  };
}
