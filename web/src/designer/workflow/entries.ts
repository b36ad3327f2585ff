/** Finds workflows and nodes in a file's values, in each of the three shapes that a file may have. */

import { type Data, type DataMap, textOf } from "../text/data";
import { patch } from "../text/patch";
import { Source } from "../text/source";

const SECTIONS = ["workflow_job_templates", "controller_workflows"];
const SIMPLIFIED = "simplified_workflow_nodes";
const NODE_LISTS = ["workflow_nodes", "schema", SIMPLIFIED];

export type Shape = "export" | "collection" | "simplified";

/** A lone value counts as a list of one. */
export const itemsOf = (data: Data | undefined): Data[] => (Array.isArray(data) ? data : data ? [data] : []);

export const nameOf = (data: Data | undefined, key = "name") => textOf(data instanceof Map ? data.get(key) : data);

/** Keys under `related` count as the entry's own. */
export function holders(entry: DataMap): DataMap[] {
  const related = entry.get("related");
  return related instanceof Map ? [entry, related] : [entry];
}

export const get = (entry: DataMap, key: string) =>
  holders(entry)
    .find((each) => each.get(key))
    ?.get(key);

export const every = (entry: DataMap, ...keys: string[]) =>
  keys.flatMap((key) => holders(entry).flatMap((holder) => itemsOf(holder.get(key))));

export function set(entry: DataMap, key: string, value: Data | undefined, underRelated = false) {
  if (value === undefined) {
    for (const holder of holders(entry)) holder.delete(key);
    return;
  }
  const present = holders(entry).find((each) => each.get(key)) ?? holders(entry).find((each) => each.has(key));
  if (!present && underRelated && holders(entry).length === 1) entry.set("related", new Map());
  (present ?? (underRelated ? (entry.get("related") as DataMap) : entry)).set(key, value);
}

export const add = (entry: DataMap, key: string, item: Data, underRelated: boolean) =>
  set(entry, key, [...itemsOf(get(entry, key)), item], underRelated);

/** Puts what `change` returns in place of each item under the key. A lone value stays one. */
export function changeItems(entry: DataMap, key: string, change: (item: Data) => Data[]) {
  for (const holder of holders(entry).filter((each) => each.get(key))) {
    const items = itemsOf(holder.get(key)).flatMap(change);
    holder.set(key, Array.isArray(holder.get(key)) || items.length !== 1 ? items : (items[0] as Data));
  }
}

const present = (items: Data[]) =>
  items.filter((item): item is DataMap => item instanceof Map && textOf(get(item, "state")) !== "absent");

export const identifierOf = (node: DataMap) => textOf(node.get("identifier"));

export class Workflow {
  readonly entry: DataMap;
  readonly #list: string;
  readonly shape: Shape;

  constructor(documents: Data[], name: string) {
    const all = present(documents.flatMap((document) => (document instanceof Map ? every(document, ...SECTIONS) : [])));
    const [entry, ...namesakes] = all.filter((each) => nameOf(each) === name);
    if (!entry || namesakes.length) throw new Error(`The file must hold exactly one workflow named "${name}".`);
    this.entry = entry;
    const lists = NODE_LISTS.filter((key) => holders(entry).some((holder) => holder.has(key)));
    this.#list = lists.find((key) => every(entry, key).length) ?? lists[0] ?? SIMPLIFIED;
    this.shape = this.#list === SIMPLIFIED ? "simplified" : entry.has(this.#list) ? "collection" : "export";
  }

  /** Whether a node's links and credentials go under its `related`. */
  get nests() {
    return this.shape !== "simplified";
  }

  nodes = () => present(every(this.entry, ...NODE_LISTS));

  node(identifier: string): DataMap {
    const found = this.nodes().find((node) => identifierOf(node) === identifier);
    if (!found) throw new Error(`There is no node "${identifier}".`);
    return found;
  }

  addNode = (node: DataMap) => add(this.entry, this.#list, node, false);

  dropNode(node: DataMap) {
    for (const key of NODE_LISTS) changeItems(this.entry, key, (item) => (item === node ? [] : [item]));
  }
}

export type Place = { text: string; workflow: string };

export const open = ({ text, workflow }: Place) => new Workflow(new Source(text).documents(), workflow);

/** Returns the file's new text. */
export const edit = ({ text, workflow }: Place, change: (workflow: Workflow) => void) =>
  patch(text, (documents) => change(new Workflow(documents, workflow)));
