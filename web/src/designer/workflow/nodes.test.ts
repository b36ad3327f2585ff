import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Trigger } from "../../api/types";

import { identifierOf, open, type Place } from "./entries";
import { type Edge, edgesOf } from "./links";
import { changeLink, type NodeForm, readNode, removeNode, saveNode } from "./nodes";
import { readSettings, saveSettings } from "./settings";

const EXPORTS = {
  "collection-nodes.yml": "Greenhouse rollout",
  "export-full.json": "Ferry timetable release",
  "own-keys.yml": "bakery-tills",
  "simplified-nodes.yml": "Night watch",
};

const opened = (file: keyof typeof EXPORTS): Place => ({
  text: readFileSync(new URL(`../../../../tests/workflow/cases/awx-exports/${file}`, import.meta.url), "utf8"),
  workflow: EXPORTS[file],
});

const spelled = (edges: Edge[]) =>
  edges.map((edge) => JSON.stringify([edge.source, edge.target, edge.trigger, edge.condition])).sort();

/** All that the dialogs can show of a workflow. */
function modelOf(place: Place) {
  const workflow = open(place);
  const nodes = workflow.nodes().map((node) => readNode(place, identifierOf(node)).values);
  return { nodes, edges: edgesOf(workflow) };
}

const filled = (values: Record<string, string>) =>
  Object.fromEntries(Object.entries(values).filter(([, text]) => text));

const fresh = (identifier: string, incoming: Edge[], values = {}): NodeForm => ({
  values: { identifier, kind: "job_template", target: "New thing", ...values },
  incoming,
  outgoing: [],
});

const action = fc.record({
  verb: fc.constantFrom("add", "remove", "rename", "set", "relink", "unlink"),
  pick: fc.nat(50),
  trigger: fc.constantFrom<Trigger>("success", "failure", "always"),
  name: fc.constantFrom("x", "no", "7", "a: b", "#1", "é [1]", "__proto__"),
  setting: fc.constantFrom<Record<string, string>>(
    { limit: "a,b" },
    { limit: "" },
    { forks: "3" },
    { scm_branch: "1.10" },
    { inventory: "" },
    { credentials: "b, a" },
    { all_parents_must_converge: "true" },
  ),
});

describe.each(Object.keys(EXPORTS) as (keyof typeof EXPORTS)[])("%s", (file) => {
  const original = opened(file);

  test("applying a node's dialog unchanged changes no byte", () => {
    for (const { identifier = "" } of modelOf(original).nodes) {
      expect(saveNode(original, identifier, readNode(original, identifier))).toBe(original.text);
    }
  });

  test("applying the workflow's settings changes only what was changed", () => {
    expect(saveSettings(original, readSettings(original))).toBe(original.text);
    const wanted = {
      ...readSettings(original),
      roles: "ops,dev",
      approvers: "leads",
      allowSelf: "true",
      skip_tags: "slow",
    };
    const after = { ...original, text: saveSettings(original, wanted) };
    expect([readSettings(after), modelOf(after)]).toEqual([wanted, modelOf(original)]);
  });

  test("adding a root node and removing it changes no byte", () => {
    const text = saveNode(original, undefined, fresh("new", []));
    expect(text).not.toBe(original.text);
    expect(removeNode({ ...original, text }, "new")).toBe(original.text);
  });

  test("any run of edits changes what was asked, and no other node", () => {
    const property = fc.property(fc.array(action, { minLength: 1, maxLength: 4 }), (actions) => {
      const place = { ...original };
      let { nodes, edges } = modelOf(place);
      for (const [number, { verb, pick, trigger, name, setting }] of actions.entries()) {
        const [node, edge, identifier] = [
          nodes[pick % nodes.length],
          edges[pick % edges.length],
          name.repeat(number + 1),
        ];
        const old = node?.identifier ?? "";
        const renamed = (each: string) => (each === old ? identifier : each);
        if (verb === "add" && node) {
          const form = fresh(identifier, [{ source: old, target: identifier, trigger, condition: null }], setting);
          place.text = saveNode(place, undefined, form);
          [nodes, edges] = [
            [...nodes, form.values],
            [...edges, ...form.incoming],
          ];
        } else if (verb === "remove" && node) {
          place.text = removeNode(place, old);
          [nodes, edges] = [
            nodes.filter((each) => each !== node),
            edges.filter((each) => each.source !== old && each.target !== old),
          ];
        } else if (node && (verb === "rename" || (verb === "set" && node.kind === "job_template"))) {
          const values = { ...node, ...(verb === "rename" ? { identifier } : setting) };
          place.text = saveNode(place, old, { ...readNode(place, old), values });
          nodes = nodes.with(nodes.indexOf(node), values);
          if (verb === "rename")
            edges = edges.map((each) => ({ ...each, source: renamed(each.source), target: renamed(each.target) }));
        } else if (edge && verb.endsWith("link")) {
          const after = verb === "relink" ? [{ ...edge, trigger }] : [];
          place.text = changeLink(place, edge, after[0]);
          edges = edges.toSpliced(edges.indexOf(edge), 1, ...after);
        }
      }
      const found = modelOf(place);
      expect(found.nodes.map(filled)).toEqual(nodes.map(filled));
      expect(spelled(found.edges)).toEqual(spelled(edges));
      expect(place.text.match(/^# .*|# a YAML.*|state: absent/gm)).toEqual(
        original.text.match(/^# .*|# a YAML.*|state: absent/gm),
      );
    });
    fc.assert(property, { seed: 8, numRuns: 25, endOnFailure: true });
  });
});

test.each([
  ["simplified-nodes.yml", "approval_node:\n          name: Go on\n          timeout: 60\n"],
  ["collection-nodes.yml", "name: Go on\n          type: workflow_approval\n          timeout: 60\n"],
  [
    "own-keys.yml",
    "related:\n            create_approval_template:\n              name: Go on\n              timeout: 60\n",
  ],
] as const)("an approval is written in the shape of %s", (file, lines) => {
  const form = fresh("gate", [], { kind: "workflow_approval", target: "Go on", timeout: "60" });
  expect(saveNode(opened(file), undefined, form)).toContain(lines);
});

test("editing a node's variables keeps !unsafe on the others", () => {
  const place = opened("simplified-nodes.yml");
  const form = readNode(place, "Open dome");
  form.values.extra_data += "\nspeed: 2";
  expect(saveNode(place, "Open dome", form)).toBe(
    place.text.replace("{{ time }}'\n", "{{ time }}'\n          speed: 2\n"),
  );
});

test("an identifier that is taken is refused", () => {
  expect(() => saveNode(opened("own-keys.yml"), undefined, fresh("labels", []))).toThrow(/taken/);
});
