/** What a new file holds. */

import { type Data, mapOf } from "./text/data";
import { block } from "./text/spelling";

export const slug = (name: string) =>
  name
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_]+/gu, "-")
    .replace(/^-|-$/g, "");

const file = (values: Record<string, Data>) => `${block(mapOf(values), "")}\n`;

export const STARTERS = {
  workflow: {
    pathFor: (name: string) => `workflows/${slug(name)}.yml`,
    textFor: (name: string) => file({ controller_workflows: [mapOf({ name, simplified_workflow_nodes: [] })] }),
  },
  form: {
    pathFor: (name: string) => `forms/${slug(name)}.yml`,
    textFor: (name: string, workflow: string) =>
      file({
        name,
        type: "workflow",
        workflow,
        roles: ["admin"],
        approval: mapOf({ roles: ["admin"] }),
        fields: [mapOf({ name: "reason", type: "text", label: "Reason" })],
      }),
  },
  file: { pathFor: (name: string) => name, textFor: () => "" },
};
