/** Between an entry's settings and the text in its form. */

import { invalidField } from "../api/refusal";
import type { FieldSpec, Values } from "../ui/Field";
import { commaList } from "../ui/format";
import { asYaml, readVariables } from "../ui/variables";

export type Setting = FieldSpec & { list?: boolean };

export function asValues(settings: object): Values {
  const asText = (value: unknown) => {
    if (value === null || value === false) return "";
    if (Array.isArray(value)) return value.join(", ");
    return typeof value === "object" ? (Object.keys(value).length ? asYaml(value) : "") : String(value);
  };
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, asText(value)]));
}

/** An empty field is left out, and so gets the server's default. */
export function asSettings<Settings>(fields: Setting[], values: Values): Settings {
  function read({ name, type, list }: Setting) {
    const text = values[name] ?? "";
    if (type === "checkbox") return !!text;
    if (!text.trim()) return undefined;
    if (type === "number" && !/^\d+$/.test(text.trim())) throw invalidField(name, "must be a whole number");
    return list ? commaList(text) : type === "number" ? Number(text) : type === "code" ? readVariables(text) : text;
  }
  return Object.fromEntries(fields.map((field) => [field.name, read(field)])) as Settings;
}
