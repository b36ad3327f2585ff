/** Reads and writes links. Whether a set of links is allowed is for the server to say. */

import type { Link, Trigger } from "../../api/types";
import { copy, type Data, type DataMap, mapOf, textOf } from "../text/data";
import { add, changeItems, every, identifierOf, nameOf, type Workflow } from "./entries";

const CONDITIONAL = "condition_nodes";
const PLAIN = ["success_nodes", "failure_nodes", "always_nodes"];
const LISTS = [...PLAIN, CONDITIONAL];

export type Edge = Link & { source: string };

const listFor = (link: Link) => (link.condition ? CONDITIONAL : `${link.trigger}_nodes`);

/** A conditional link holds its reference under one of two keys. */
const referenceKey = (item: DataMap) => (item.get("id") ? "id" : "identifier");

function read(list: string, item: Data): Link {
  if (list !== CONDITIONAL || !(item instanceof Map)) {
    return { target: nameOf(item, "identifier"), trigger: list.replace("_nodes", "") as Trigger, condition: null };
  }
  const text = (key: string) => textOf(item.get(key));
  return {
    target: nameOf(item.get(referenceKey(item)), "identifier"),
    trigger: (text("trigger") || "success") as Trigger,
    condition: { key: text("artifact_key"), expected: text("expected_value"), negated: text("operator") === "ne" },
  };
}

export const sameLink = (one: Link, other: Link) => spelled(one) === spelled(other);

const spelled = ({ target, trigger, condition }: Link) =>
  JSON.stringify([target, trigger, condition && [condition.key, condition.expected, condition.negated]]);

export const linksOf = (node: DataMap): Link[] =>
  LISTS.flatMap((list) => every(node, list).map((item) => read(list, item))).filter((link) => link.target);

export const edgesOf = (workflow: Workflow): Edge[] =>
  workflow.nodes().flatMap((node) => linksOf(node).map((link) => ({ ...link, source: identifierOf(node) })));

/** Links that are there already stay as they are written, and one that changes its kind keeps its other keys. */
export function setLinks(workflow: Workflow, node: DataMap, wanted: Link[]) {
  const missing = [...wanted];
  const model = workflow.nodes().flatMap((each) => every(each, ...PLAIN))[0];
  const spare: { link: Link; item: Data }[] = [];
  for (const list of LISTS) {
    changeItems(node, list, (item) => {
      const link = read(list, item);
      const index = missing.findIndex((each) => sameLink(each, link));
      if (index >= 0) missing.splice(index, 1);
      else if (link.target) spare.push({ link, item });
      return index >= 0 || !link.target ? [item] : [];
    });
  }
  for (const link of missing) {
    const old = spare.find(
      (each) => each.link.target === link.target && !each.link.condition === !link.condition,
    )?.item;
    const fresh = pointedAt(copy(model ?? (workflow.nests ? new Map() : "")), link.target);
    const item = link.condition
      ? conditional(old instanceof Map ? copy(old) : mapOf({ id: fresh }), link)
      : (old ?? fresh);
    add(node, listFor(link), item, workflow.nests);
  }
}

function conditional(item: DataMap, { trigger, condition }: Link): DataMap {
  const operator = condition?.negated ? "ne" : "eq";
  const values = { trigger, artifact_key: condition?.key ?? "", operator, expected_value: condition?.expected ?? "" };
  for (const [key, value] of Object.entries(values)) if (textOf(item.get(key)) !== value) item.set(key, value);
  return item;
}

const pointedAt = (reference: Data, target: string) =>
  reference instanceof Map ? reference.set("identifier", target) : target;

export function retarget(node: DataMap, from: string, to: string) {
  for (const list of LISTS) {
    changeItems(node, list, (item) => {
      if (read(list, item).target !== from) return [item];
      if (list !== CONDITIONAL || !(item instanceof Map)) return [pointedAt(item, to)];
      return [item.set(referenceKey(item), pointedAt(item.get(referenceKey(item)) ?? null, to))];
    });
  }
}
