/** Short names for the shapes in the server's OpenAPI description, from which `npm run schema` makes schema.d.ts. */

import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Approval = Schemas["Approval"];
export type Job = Schemas["Job"];
export type JobDetail = Schemas["JobDetail"];
export type JobNode = Schemas["JobNode"];
export type Kind = Schemas["Kind"];
export type Link = Schemas["Link"];
export type Node = Schemas["Node"];
export type NodeState = Schemas["NodeState"];
export type Problem = Schemas["Problem"];
export type Question = Schemas["Question"];
export type Session = Schemas["Session"];
export type Trigger = Schemas["Trigger"];
