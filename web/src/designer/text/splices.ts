/** The smallest changes of text that add, replace or remove one item of a collection. */

import { isCollection, isMap, isPair, isScalar, type ParsedNode, type YAMLSeq } from "yaml";
import type { Data } from "./data";
import type { MapNode, Node, PairNode, Source } from "./source";
import { block, blockItem, blockPair, type Flow, flow, flowPair, needsBlock } from "./spelling";

export type Splice = { from: number; to: number; insert: string };
export type Collection = MapNode | YAMLSeq.Parsed;

/** `value` is where an item's value may begin: after its colon or dash, if it has one. */
type Span = { start: number; value: number; end: number };

const cut = (from: number, to: number): Splice => ({ from, to, insert: "" });
const put = (at: number, insert: string): Splice => ({ from: at, to: at, insert });

const lineStart = (text: string, at: number) => (at ? text.lastIndexOf("\n", at - 1) + 1 : 0);
const lineEnd = (text: string, at: number) => at + matchAt(/[^\r\n]*/y, text, at).length;
const nextLine = (text: string, at: number) => at + matchAt(/[^\n]*\n?/y, text, at).length;
const indentAt = (text: string, at: number) => matchAt(/[ \t]*/y, text, lineStart(text, at));
const columnAt = (text: string, at: number) => " ".repeat(at - lineStart(text, at));
const startsLine = (text: string, at: number) => !text.slice(lineStart(text, at), at).trim();
const endsLine = (text: string, at: number) => /^\s*(#|$)/.test(text.slice(at, lineEnd(text, at)));
/** Returns the position after the comma that follows, or 0. */
const commaAfter = (text: string, at: number) => {
  const gap = matchAt(/(\s|#[^\n]*)*/y, text, at).length;
  return text[at + gap] === "," ? at + gap + 1 : 0;
};

function matchAt(sticky: RegExp, text: string, at: number): string {
  sticky.lastIndex = at;
  return sticky.exec(text)?.[0] ?? "";
}

function spanOf(text: string, collection: Collection, index: number): Span {
  const item = collection.items[index] as PairNode | ParsedNode;
  if (isPair(item)) {
    const colon = item.srcToken?.sep?.find((token) => token.type === "map-value-ind");
    const value = colon ? colon.offset + 1 : item.key.range[1];
    return { start: startOf(text, item.key), value, end: endOf(text, item.value, value) };
  }
  const tokens = collection.srcToken?.type === "block-seq" ? collection.srcToken.items[index]?.start : undefined;
  const dash = tokens?.find((token) => token.type === "seq-item-ind");
  const start = dash?.offset ?? startOf(text, item);
  const value = dash ? start + 1 : start;
  return { start, value, end: endOf(text, item, value) };
}

/** A node's range leaves out its anchor and its tag. */
function startOf(text: string, node: ParsedNode): number {
  const [start] = node.range;
  const before =
    node.anchor || node.tag ? /([&!]\S*\s+){1,2}$/.exec(text.slice(Math.max(0, start - 300), start)) : null;
  return start - (before?.[0].length ?? 0);
}

/** Where the last of its own characters is, before any comment. */
function endOf(text: string, node: Node, ifEmpty: number): number {
  if (!node || (isScalar(node) && node.range[0] === node.range[1] && !node.tag && !node.anchor)) return ifEmpty;
  if (isCollection(node) && !node.flow) return spanOf(text, node, node.items.length - 1).end;
  let end = node.range[1];
  while (/\s/.test(text[end - 1] ?? "")) end--;
  return end;
}

/** JSON that is laid out over lines goes on that way. Other flow style stays on its line. */
function flowStyle({ text, isJson }: Source, at: number): Flow {
  const step = isJson && startsLine(text, at) ? /\n([ \t]+)/.exec(text)?.[1] : undefined;
  return { json: isJson, indent: indentAt(text, at), step };
}

/** The collection must hold an item already, to take the style from. */
export function append(source: Source, collection: Collection, value: Data, key?: string): Splice[] {
  const { text } = source;
  const last = spanOf(text, collection, collection.items.length - 1);
  if (!collection.flow) {
    const indent = columnAt(text, last.start);
    const item = key === undefined ? blockItem(value, indent) : blockPair(key, value, indent);
    return [put(lineEnd(text, last.end), `\n${indent}${item}`)];
  }
  const style = flowStyle(source, last.start);
  const item = key === undefined ? flow(value, style) : flowPair(key, value, style);
  const comma = commaAfter(text, last.end);
  if (!startsLine(text, last.start) || !endsLine(text, comma || last.end)) return [put(last.end, `, ${item}`)];
  const line = put(lineEnd(text, comma || last.end), `\n${style.indent}${item}${comma ? "," : ""}`);
  return comma ? [line] : [put(last.end, ","), line];
}

export function replace(source: Source, collection: Collection, index: number, data: Data): Splice[] {
  const { text } = source;
  const { start, value, end } = spanOf(text, collection, index);
  const keyLineEnd = lineEnd(text, value);
  const gap =
    value === start
      ? ""
      : matchAt(/[ \t]+(?=[^\s#])/y, text, value) || (source.isJson && text[value] !== "\n" ? "" : " ");
  if (collection.flow) return [{ from: value, to: end, insert: gap + flow(data, flowStyle(source, start)) }];

  const indent = `${columnAt(text, start)}  `;
  const comment = end > keyLineEnd ? matchAt(/[ \t]+#[^\r\n]*/y, text, value) : "";
  if (needsBlock(data) && isMap(collection)) {
    return [{ from: value, to: end, insert: comment }, put(lineEnd(text, end), `\n${indent}${block(data, indent)}`)];
  }
  return [{ from: value, to: end, insert: (needsBlock(data) ? " " : gap) + block(data, indent) + comment }];
}

/** A collection in block style must hold another item, since it cannot be empty. */
export function remove({ text }: Source, collection: Collection, index: number): Splice[] {
  const { start, end } = spanOf(text, collection, index);
  const wholeLines = (to: number) => cut(lineStart(text, start), nextLine(text, to));
  if (!collection.flow) {
    if (startsLine(text, start)) return [wholeLines(end)];
    // It shares its line with a dash, and the next item moves up there unless comments lie between.
    const next = spanOf(text, collection, index + 1).start;
    return [cut(start, text.slice(end, next).includes("#") ? end : next)];
  }
  const [open, close] = [collection.range[0] + 1, collection.range[1] - 1];
  if (collection.items.length === 1 && !(text.slice(open, start) + text.slice(end, close)).includes("#"))
    return [cut(open, close)];
  const comma = commaAfter(text, end);
  const hasOwnLines = startsLine(text, start) && endsLine(text, comma || end);
  if (comma)
    return [hasOwnLines ? wholeLines(comma) : cut(start, comma + matchAt(/ *(?=[^\s#])/y, text, comma).length)];
  const before = index ? commaAfter(text, spanOf(text, collection, index - 1).end) : 0;
  if (before && !text.slice(before, start).trim() && !hasOwnLines) return [cut(before - 1, end)];
  return [...(before ? [cut(before - 1, before)] : []), hasOwnLines ? wholeLines(end) : cut(start, end)];
}

export function spliced(text: string, splices: Splice[]): string {
  let [result, at] = ["", 0];
  for (const { from, to, insert } of splices.toSorted((one, other) => one.from - other.from)) {
    result += text.slice(at, from) + insert;
    at = to;
  }
  return result + text.slice(at);
}
