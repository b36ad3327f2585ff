/** YAML or JSON text, parsed into nodes that know their places in it. */

import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  parseAllDocuments,
  type YAMLMap,
} from "yaml";
import { BARE, Bare, type Data, type DataMap, NULL, Tagged } from "./data";

export type Node = ParsedNode | null;
export type MapNode = YAMLMap.Parsed;
export type PairNode = Pair<ParsedNode, Node>;

/** `merge` is the `<<` that the alias stands under, with the map that holds it. */
export type Reference = { target: ParsedNode; merge?: [MapNode, PairNode] };

export class Source {
  readonly roots: Node[];
  readonly aliases = new Map<Alias.Parsed, Reference>();
  readonly isJson: boolean;
  readonly #anchors = new Map<string, ParsedNode>();

  constructor(readonly text: string) {
    const documents = parseAllDocuments(text, { schema: "failsafe", keepSourceTokens: true });
    const error = documents.flatMap((document) => document.errors)[0];
    if (error) throw new Error(`The YAML cannot be read: ${error.message.split(":\n")[0]}`);
    this.isJson = /^\s*\{\s*"/.test(text);
    this.roots = documents.map((document) => document.contents);
    for (const root of this.roots) this.#findAliases(root);
  }

  #findAliases(node: Node, merge?: Reference["merge"]) {
    if (isAlias(node)) {
      const target = this.#anchors.get(node.source);
      if (!target) throw new Error(`The alias *${node.source} has no finished anchor before it.`);
      this.aliases.set(node, { target, merge });
      return;
    }
    if (isSeq(node)) for (const item of node.items) this.#findAliases(item);
    if (isMap(node)) {
      for (const pair of node.items) {
        this.#findAliases(pair.key);
        this.#findAliases(pair.value, isMerge(pair) ? [node, pair] : undefined);
      }
    }
    if (node?.anchor) this.#anchors.set(node.anchor, node);
  }

  /** Each call gives new values, which share nothing with one another. */
  read(node: Node): Data {
    if (!node) return null;
    if (isAlias(node)) return this.read(this.aliases.get(node)?.target ?? null);
    const value = this.#untagged(node);
    return node.tag ? new Tagged(node.tag, value) : value;
  }

  #untagged(node: Exclude<ParsedNode, Alias>): Data {
    if (isSeq(node)) return node.items.map((item) => this.read(item));
    if (isMap(node)) {
      const own = node.items.filter((pair) => !isMerge(pair));
      return new Map([...this.inherited(node), ...own.map((pair) => [keyOf(pair), this.read(pair.value)] as const)]);
    }
    const text = node.source;
    if (node.type !== "PLAIN" || node.tag) return text;
    return NULL.test(text) ? null : BARE.test(text) ? new Bare(text) : text;
  }

  /** What a map gets through `<<`. The first map to have a key wins it. */
  inherited(map: MapNode): DataMap {
    const merged = map.items.filter(isMerge).flatMap((pair) => this.read(pair.value));
    return new Map(merged.toReversed().flatMap((each) => (each instanceof Map ? [...each] : [])));
  }

  documents = () => this.roots.map((root) => this.read(root));
}

export const keyOf = ({ key }: PairNode) => (isScalar(key) ? String(key.source) : String(key));

export const isMerge = (pair: PairNode) => isScalar(pair.key) && pair.key.type === "PLAIN" && keyOf(pair) === "<<";
