/**
 * Changes a file's text until it holds the wanted values, and touches nothing else.
 *
 * It splices the text where it differs, parses it again, and repeats until nothing differs. So the result is always
 * checked, and a change under an anchor never leaks: the next round finds the alias wrong, and gives it its own value.
 */

import { isMap, isSeq, type YAMLSeq } from "yaml";
import { type Data, type DataMap, same, textOf } from "./data";
import { isMerge, keyOf, type MapNode, type Node, Source } from "./source";
import { flow } from "./spelling";
import { append, type Collection, remove, replace, type Splice, spliced } from "./splices";

const MOST_ROUNDS = 1000;
/** Everywhere else, a null means the same as no key. */
const VARIABLES = ["extra_vars", "extra_data"];

type Fixes = Generator<Splice[]>;

export function patch(text: string, change: (documents: Data[]) => void): string {
  let source = new Source(text);
  const wanted = source.documents();
  change(wanted);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const splices = nextSplices(source, wanted);
    if (!splices.length) return stillJson(text, source.text);
    try {
      source = new Source(spliced(source.text, splices));
    } catch {
      break;
    }
  }
  throw new Error("This change cannot be made without rewriting other parts of the file. Make it in the YAML tab.");
}

function stillJson(before: string, after: string): string {
  const isJson = (text: string) => {
    try {
      return !!JSON.parse(text);
    } catch {
      return false;
    }
  };
  if (isJson(before) && !isJson(after))
    throw new Error("This file is JSON, so write values as JSON does, such as true for yes.");
  return after;
}

function nextSplices(source: Source, wanted: Data[]): Splice[] {
  const fixes = source.roots.flatMap((root, index) => [
    ...(fixesInside(source, root, wanted[index] ?? null, false) ?? []),
  ]);
  // One fix under an anchor can settle those of its aliases.
  return source.aliases.size ? withAnchorsFreed(source, fixes[0] ?? []) : fixes.flat();
}

/** Before an anchor goes, each alias of it takes its value. */
function withAnchorsFreed(source: Source, splices: Splice[]): Splice[] {
  const goes = (at: number) => splices.some(({ from, to }) => from <= at && at < to);
  for (const [alias, { target, merge }] of source.aliases) {
    if (goes(alias.range[0]) || !goes(target.range[0])) continue;
    if (merge && merge[0].items.length > 1) return remove(source, merge[0], merge[0].items.indexOf(merge[1]));
    return [{ from: alias.range[0], to: alias.range[1], insert: flow(source.read(alias), { json: false }) }];
  }
  return splices;
}

/** Returns nothing if the node cannot be edited item by item, and has to be replaced. */
function fixesInside(source: Source, node: Node, wanted: Data, exact: boolean): Fixes | undefined {
  if (!(isMap(node) || isSeq(node)) || node.tag || !node.srcToken || !node.items.length) return undefined;
  if (isSeq(node)) {
    return Array.isArray(wanted) && (wanted.length || node.flow) ? listFixes(source, node, wanted, exact) : undefined;
  }
  return wanted instanceof Map && wanted.size ? mapFixes(source, node, wanted, exact) : undefined;
}

function* itemFixes(
  source: Source,
  holder: Collection,
  index: number,
  node: Node,
  wanted: Data,
  exact: boolean,
): Fixes {
  if (same(source.read(node), wanted)) return;
  yield* fixesInside(source, node, wanted, exact) ?? [replace(source, holder, index, wanted)];
}

/** A collection gains or loses one item in a round, and then nothing inside it changes, so no two splices overlap. */
function* mapFixes(source: Source, map: MapNode, wanted: DataMap, exact: boolean): Fixes {
  const inherited = source.inherited(map);
  const own = new Set(map.items.map(keyOf));
  const missing = [...wanted].find(([key, value]) => !own.has(key) && !same(inherited.get(key), value));
  if (missing) return yield append(source, map, missing[1], missing[0]);
  const spare = map.items.findIndex(
    (pair) => !isMerge(pair) && !wanted.has(keyOf(pair)) && (exact || !inherited.has(keyOf(pair))),
  );
  if (spare >= 0) return yield remove(source, map, spare);
  const unwanted = [...inherited.keys()].find((key) => !own.has(key) && !wanted.has(key));
  if (unwanted !== undefined && exact) {
    const kept = [...wanted].find(([key]) => !own.has(key));
    return yield kept ? append(source, map, kept[1], kept[0]) : remove(source, map, map.items.findIndex(isMerge));
  }
  if (unwanted !== undefined) return yield append(source, map, null, unwanted);
  for (const [index, pair] of map.items.entries()) {
    const key = keyOf(pair);
    if (!isMerge(pair))
      yield* itemFixes(source, map, index, pair.value, wanted.get(key) ?? null, exact || VARIABLES.includes(key));
  }
}

function* listFixes(source: Source, list: YAMLSeq.Parsed, wanted: Data[], exact: boolean): Fixes {
  const present = list.items.map((item) => identity(source.read(item)));
  const names = wanted.map(identity);
  const first = present.findIndex((name, index) => index >= names.length || name !== names[index]);
  if (first >= 0 && (present.length > names.length || present.includes(names[first] as string, first + 1))) {
    return yield remove(source, list, first);
  }
  if (present.length < wanted.length) return yield append(source, list, wanted[present.length] ?? null);
  for (const [index, item] of list.items.entries())
    yield* itemFixes(source, list, index, item, wanted[index] ?? null, exact);
}

/** What tells that an item is still the same one, with its comments, after a change. */
function identity(data: Data): string {
  return data instanceof Map
    ? identity(data.get("identifier") ?? data.get("id") ?? data.get("name") ?? null)
    : textOf(data);
}
