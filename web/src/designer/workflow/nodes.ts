/** The designer's edits. Each takes a file's text and returns the new text. */

import { invalidField } from "../../api/refusal";
import type { Link } from "../../api/types";
import type { Values } from "../../ui/Field";
import { commaList } from "../../ui/format";
import { copy, type DataMap, mapOf } from "../text/data";
import {
  add,
  changeItems,
  edit,
  every,
  get,
  identifierOf,
  nameOf,
  open,
  type Place,
  set,
  type Workflow,
} from "./entries";
import { APPROVAL, CONVERGE, CONVERGE_FIELD, fieldsFor } from "./fields";
import { type Edge, edgesOf, linksOf, retarget, sameLink, setLinks } from "./links";
import { flag, shown, written } from "./values";

const TARGET = "unified_job_template";
const APPROVAL_KEYS = ["approval_node", "create_approval_template"];

/** `values` holds `identifier`, `kind`, `target` and the fields. The node's own end of an edge is ignored. */
export type NodeForm = { values: Values; incoming: Edge[]; outgoing: Edge[] };

export function readNode(place: Place, identifier: string): NodeForm {
  const workflow = open(place);
  const edges = edgesOf(workflow);
  return {
    values: valuesOf(workflow.node(identifier)),
    incoming: edges.filter((edge) => edge.target === identifier && edge.source !== identifier),
    outgoing: edges.filter((edge) => edge.source === identifier),
  };
}

/** Without `before`, the node is new. */
export const saveNode = (place: Place, before: string | undefined, { values, incoming, outgoing }: NodeForm) =>
  edit(place, (workflow) => {
    const identifier = values.identifier ?? "";
    if (identifier !== before && workflow.nodes().some((each) => identifierOf(each) === identifier)) {
      throw invalidField("identifier", "is taken by another node");
    }
    const node = before === undefined ? newNode(workflow, identifier) : workflow.node(before);
    if (identifier !== before) rename(workflow, node, identifier);
    writeTarget(workflow, node, values);
    writeSettings(workflow, node, values);
    setLinks(
      workflow,
      node,
      outgoing.map((link) => (link.target === before ? { ...link, target: identifier } : link)),
    );
    setIncoming(workflow, node, incoming);
  });

export const removeNode = (place: Place, identifier: string) =>
  edit(place, (workflow) => {
    const node = workflow.node(identifier);
    setIncoming(workflow, node, []);
    workflow.dropNode(node);
  });

/** Without `after`, the link is removed. */
export const changeLink = (place: Place, before: Edge, after?: Link) =>
  edit(place, (workflow) => {
    const node = workflow.node(before.source);
    const links = linksOf(node);
    const index = links.findIndex((link) => sameLink(link, before));
    if (index < 0) throw new Error("This link is no longer in the file.");
    setLinks(workflow, node, links.toSpliced(index, 1, ...(after ? [after] : [])));
  });

function setIncoming(workflow: Workflow, node: DataMap, incoming: Edge[]) {
  const target = identifierOf(node);
  for (const parent of workflow.nodes().filter((each) => each !== node)) {
    const wanted = incoming.filter((edge) => edge.source === identifierOf(parent)).map((edge) => ({ ...edge, target }));
    const others = linksOf(parent).filter((link) => link.target !== target);
    if (wanted.length || others.length < linksOf(parent).length) setLinks(workflow, parent, [...others, ...wanted]);
  }
}

/** AWX's import needs the references that an export puts on every node. */
function newNode(workflow: Workflow, identifier: string): DataMap {
  const node = mapOf({ identifier });
  for (const key of ["workflow_job_template", "natural_key"]) {
    const value = workflow.nodes()[0]?.get(key);
    if (value) node.set(key, copy(value));
  }
  workflow.addNode(node);
  return node;
}

function rename(workflow: Workflow, node: DataMap, identifier: string) {
  for (const each of workflow.nodes()) retarget(each, identifierOf(node), identifier);
  for (const holder of [node, node.get("natural_key")]) if (holder instanceof Map) holder.set("identifier", identifier);
}

/** Where an approval's title and settings are, if the node is one. */
function approvalOf(node: DataMap): DataMap | undefined {
  const reference = get(node, TARGET);
  const candidates = [
    ...APPROVAL_KEYS.map((key) => get(node, key)),
    nameOf(reference, "type").startsWith(APPROVAL) && reference,
  ];
  return candidates.find((each): each is DataMap => each instanceof Map && each.size > 0);
}

const isPath = (target: string) => /\.ya?ml$/.test(target);

function valuesOf(node: DataMap): Values {
  const [approval, reference] = [approvalOf(node), get(node, TARGET)];
  const stated = reference instanceof Map ? nameOf(reference, "type") : "";
  const kind = approval ? APPROVAL : stated || (isPath(nameOf(reference)) ? "job_template" : "");
  const values: Values = { identifier: identifierOf(node), kind, target: nameOf(approval ?? reference) };
  const { where, how } = fieldsFor(kind);
  for (const { name } of [...where, ...how]) values[name] = shown(name, approval?.get(name) || get(node, name));
  if (!approval)
    values.credentials = every(node, "credentials", "credential")
      .map((each) => nameOf(each))
      .join(", ");
  if (values.on_timeout === "deny") values.on_timeout = "";
  values[CONVERGE] = flag(get(node, CONVERGE));
  return values;
}

function writeTarget(workflow: Workflow, node: DataMap, { kind = "", target = "" }: Values) {
  const now = valuesOf(node);
  const holder = approvalOf(node) ?? get(node, TARGET);
  if (kind === now.kind && target === now.target) return;
  if (kind === now.kind && holder instanceof Map) return void holder.set("name", target);
  for (const key of APPROVAL_KEYS) set(node, key, undefined);
  if (kind === APPROVAL && workflow.shape !== "collection") {
    set(node, TARGET, undefined);
    return set(
      node,
      workflow.nests ? "create_approval_template" : "approval_node",
      mapOf({ name: target }),
      workflow.nests,
    );
  }
  const isBare = !kind || (!workflow.nests && kind === "job_template" && isPath(target));
  set(node, TARGET, !target ? undefined : isBare ? target : mapOf({ name: target, type: kind }));
}

/** Only what differs is written, so that every other key keeps its spelling. */
function writeSettings(workflow: Workflow, node: DataMap, values: Values) {
  const [now, approval] = [valuesOf(node), approvalOf(node)];
  const { where, how } = fieldsFor(values.kind);
  for (const field of [...where, ...how, CONVERGE_FIELD]) {
    const { name } = field;
    const text = values[name] ?? "";
    if (text === (now[name] ?? "")) continue;
    if (name === "credentials") writeCredentials(workflow, node, commaList(text));
    else if (!text.trim()) for (const holder of [node, approval ?? node]) set(holder, name, undefined);
    else set(approval && name !== CONVERGE ? approval : node, name, written(field, text, get(node, name)));
  }
}

/** The order matters, since the first SSH credential is the login. */
function writeCredentials(workflow: Workflow, node: DataMap, names: string[]) {
  const old = every(node, "credentials", "credential");
  set(node, "credential", undefined);
  changeItems(node, "credentials", () => []);
  for (const name of names) {
    add(
      node,
      "credentials",
      old.find((each) => nameOf(each) === name) ?? (workflow.nests ? mapOf({ name }) : name),
      workflow.nests,
    );
  }
}
