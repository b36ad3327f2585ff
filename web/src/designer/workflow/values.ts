/** Between a key's value and the text in its field. A new value takes the form that the old one had. */

import { invalidField } from "../../api/refusal";
import type { FieldSpec } from "../../ui/Field";
import { commaList, isTrue } from "../../ui/format";
import { Bare, copy, type Data, Tagged, textOf } from "../text/data";
import { Source } from "../text/source";
import { block } from "../text/spelling";
import { itemsOf, nameOf } from "./entries";

const VARIABLES = ["extra_data", "extra_vars"];

export const flag = (data: Data | undefined) => (isTrue(textOf(data)) ? "true" : "");

export function shown(key: string, data: Data | undefined): string {
  const inner = data instanceof Tagged ? data.value : data;
  if (VARIABLES.includes(key) && inner instanceof Map) return inner.size ? block(inner, "") : "";
  return itemsOf(inner)
    .map((item) => nameOf(item))
    .join(",");
}

export function written(field: FieldSpec, text: string, old: Data | undefined): Data {
  const { name, type } = field;
  if (old instanceof Tagged && old.tag === "!unsafe") return new Tagged(old.tag, written(field, text, old.value));
  if (VARIABLES.includes(name)) return typeof old === "string" ? text : variablesIn(name, text);
  if (old instanceof Map) return copy(old).set("name", text);
  if (Array.isArray(old)) return commaList(text);
  const isBare = type === "number" ? /^(0|[1-9]\d*)$/.test(text) : type === "checkbox" || name === "diff_mode";
  return isBare ? new Bare(text) : text;
}

function variablesIn(name: string, text: string): Data {
  try {
    return new Source(text).documents()[0] ?? null;
  } catch (error) {
    throw invalidField(name, `is not valid. ${(error as Error).message}`);
  }
}
