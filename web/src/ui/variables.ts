/** Variables as people type and read them: YAML 1.1 like Ansible's, in which `yes` is true but `y` and dates are text. */

import { parse, stringify, type Tags } from "yaml";
import { invalidField } from "../api/refusal";

const likeAnsible = (tags: Tags): Tags =>
  tags.flatMap((tag) => {
    if (typeof tag === "string" || tag.collection || !tag.test) return [tag];
    if (tag.tag.endsWith(":timestamp")) return [];
    // A boolean has several letters, and a float has a point and a signed exponent.
    if (tag.tag.endsWith(":bool")) return [{ ...tag, test: new RegExp(`(?=..)${tag.test.source}`) }];
    if (tag.tag.endsWith(":float"))
      return [{ ...tag, test: new RegExp(`(?=.*\\.)(?=..)(?!.*[eE]\\d)${tag.test.source}`) }];
    return [tag];
  });

export const asYaml = (data: unknown) => stringify(data, { version: "1.1", lineWidth: 0 });

export function readVariables(text = ""): Record<string, unknown> {
  let data: unknown;
  try {
    data = parse(text, exact, { version: "1.1", customTags: likeAnsible, logLevel: "error" }) ?? {};
  } catch (error) {
    throw invalidField("extra_vars", `cannot be read: ${(error as Error).message.split(":\n")[0]}`);
  }
  if (typeof data !== "object" || Array.isArray(data))
    throw invalidField("extra_vars", "must be a map, such as size: 2");
  return data as Record<string, unknown>;
}

function exact(key: unknown, value: unknown) {
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new Error(`the number under "${key}" is too large to send exactly. Put it in quotes`);
  }
  return value;
}
