import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { asData, Bare, type Data, type DataMap, mapOf } from "./data";
import { decode } from "./encoding";
import { patch } from "./patch";

const at = (root: Data | undefined, ...keys: string[]) =>
  keys.reduce((map, key) => map.get(key) as DataMap, root as DataMap);

test.each<[string, string, (root: DataMap) => unknown, string]>([
  ["a value keeps its comment", "a:   1  # one\n", (root) => root.set("a", "x"), "a:   x  # one\n"],
  [
    "an empty value is filled",
    "a: # none\nb: 1\n",
    (root) => root.set("a", [mapOf({ c: "d" })]),
    "a: # none\n  - c: d\nb: 1\n",
  ],
  ["text that looks typed is quoted", "a: x", (root) => root.set("a", "1.10").set("b", "no"), 'a: "1.10"\nb: "no"'],
  ["a key follows a block scalar", "a: |\n  x\n\n# end\n", (root) => root.set("b", "y"), "a: |\n  x\nb: y\n\n# end\n"],
  ["a list that empties stays a list", "a: # all\n- x\nb: 1\n", (root) => root.set("a", []), "a: [] # all\nb: 1\n"],
  [
    "comments stay with their items",
    "a:\n- x # 1\n- y # 2\n",
    (root) => root.set("a", ["y", "z"]),
    "a:\n- y # 2\n- z\n",
  ],
  [
    "a flow list keeps its layout",
    "a: [\n  x, # 1\n]\n",
    (root) => root.set("a", ["x", "y"]),
    "a: [\n  x, # 1\n  y,\n]\n",
  ],
  ["an alias keeps the old value", "a: &v x\nb: *v\n", (root) => root.set("a", "y"), "a: y\nb: x\n"],
  [
    "a merge keeps the old values",
    "a: &m\n  k: x\nb:\n  <<: *m\n",
    (root) => at(root, "a").set("k", "y").set("n", "z"),
    "a: &m\n  k: y\n  n: z\nb:\n  <<: *m\n  k: x\n  n: null\n",
  ],
  [
    "a merge outlives its anchor",
    "a: &m {k: x}\nb:\n  <<: *m\n  j: y\n",
    (root) => root.delete("a"),
    "b:\n  j: y\n  k: x\n",
  ],
])("%s", (_, before, change, after) => {
  expect(patch(before, ([root]) => change(root as DataMap))).toBe(after);
});

test("a JSON file stays JSON", () => {
  expect(() => patch('{"a": 1}', ([root]) => at(root).set("a", new Bare("yes")))).toThrow(/JSON/);
});

const key = fc.constantFrom("identifier", "name", "k", "two words", "a: b", "#");
const word = fc.oneof(
  fc.constantFrom("yes", "1.10", "", "null", "- x", "a #b", "é\n☃\n", "*x", "{{ x }}", "[", "plain"),
  fc.string({ unit: fc.constantFrom(..."ab ,:'\"\\"), maxLength: 6 }),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(word, fc.nat(99), fc.boolean(), fc.constant(null)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));

const STYLES: Record<string, (data: unknown) => string> = {
  block: (data) => stringify(data, { version: "1.1" }),
  "block with lists not indented": (data) => stringify(data, { version: "1.1", indentSeq: false }),
  flow: (data) => stringify(data, { version: "1.1", collectionStyle: "flow", lineWidth: 30 }),
  JSON: (data) => JSON.stringify(data, null, 1),
  "JSON on one line": (data) => JSON.stringify(data),
};

test.each(Object.entries(STYLES))(
  "any value can become any other in %s, and its neighbours keep their bytes",
  (_, write) => {
    const property = fc.property(value, value, (before, after) => {
      const text = write({ first: "FIRST", middle: before, last: "LAST" });
      const patched = patch(text, ([root]) => at(root).set("middle", asData(after)));
      expect(parse(patched)).toEqual({ first: "FIRST", middle: after, last: "LAST" });
      for (const neighbour of [/^.*?middle/s, /LAST.*/s])
        expect(neighbour.exec(patched)?.[0]).toBe(neighbour.exec(text)?.[0]);
    });
    fc.assert(property, { seed: 8, numRuns: 300, endOnFailure: true });
  },
);

test("a file that is opened and saved keeps its line ends and its byte order mark", () => {
  const stored = fc.array(fc.constantFrom("a", "\n", "\r\n", "\r", "\ufeff")).map((parts) => parts.join(""));
  fc.assert(
    fc.property(stored, (text) => decode(text).encode(decode(text).text) === text),
    { seed: 8, numRuns: 2000 },
  );
  expect(decode("\ufeffa\r\n").encode("a\nb\n")).toBe("\ufeffa\r\nb\r\n");
});
