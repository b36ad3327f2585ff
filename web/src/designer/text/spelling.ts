/** Writes new values in the style of the place where they go. */

import { BARE, Bare, type Data, NULL, Tagged } from "./data";

const PLAIN = /^[\p{L}\p{N}_/][\p{L}\p{N}_/.@+=|() -]*(?<! )$/u;
const DATE = /^\d{4}-\d\d?-\d\d?/;
/** What JSON may hold as it is, but YAML takes for a line break or forbids. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

function scalar(text: string, json: boolean): string {
  if (!json && PLAIN.test(text) && !BARE.test(text) && !NULL.test(text) && !DATE.test(text)) return text;
  return JSON.stringify(text).replace(UNPRINTABLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** With `step`, each item is on its own line, that much further in than `indent`. */
export type Flow = { json: boolean; indent?: string; step?: string };

export function flow(data: Data, style: Flow): string {
  if (data === null) return "null";
  if (typeof data === "string") return scalar(data, style.json);
  if (data instanceof Bare) return data.text;
  if (data instanceof Tagged) return `${data.tag.replace("tag:yaml.org,2002:", "!!")} ${flow(data.value, style)}`;
  const { indent = "", step } = style;
  const inner = { ...style, indent: indent + (step ?? "") };
  const isList = Array.isArray(data);
  const items = isList
    ? data.map((item) => flow(item, inner))
    : [...data].map(([key, value]) => flowPair(key, value, inner));
  const inside =
    step && items.length ? `${items.map((item) => `\n${inner.indent}${item}`).join(",")}\n${indent}` : items.join(", ");
  return isList ? `[${inside}]` : `{${inside}}`;
}

export const flowPair = (key: string, value: Data, style: Flow) => `${scalar(key, style.json)}: ${flow(value, style)}`;

const isCollection = (data: Data) => data instanceof Map || Array.isArray(data);

/** A list of scalars is short enough for one line. */
export const needsBlock = (data: Data) =>
  data instanceof Map ? data.size > 0 : Array.isArray(data) && data.some(isCollection);

/** The first line has no indent, since it goes on where the caller stands. */
export function block(data: Data, indent: string): string {
  if (!needsBlock(data)) return flow(data, { json: false });
  const lines = Array.isArray(data)
    ? data.map((item) => blockItem(item, indent))
    : [...(data as Map<string, Data>)].map(([key, value]) => blockPair(key, value, indent));
  return lines.join(`\n${indent}`);
}

export const blockItem = (item: Data, indent: string) => `- ${block(item, `${indent}  `)}`;

export const blockPair = (key: string, value: Data, indent: string) =>
  `${scalar(key, false)}:${needsBlock(value) ? `\n${indent}  ` : " "}${block(value, `${indent}  `)}`;
