import fc from "fast-check";
import { expect, test } from "vitest";
import type { Node } from "../api/types";
import { layOut } from "./layout";

const NAMES = ["a", "constructor", "__proto__", "START", "1", "f", "g", "h"];
const pairs = fc.array(fc.tuple(fc.nat(7), fc.nat(7)), { maxLength: 14 });

const nodesOf = (links: [number, number][]): Node[] =>
  NAMES.map((identifier, index) => ({
    ...{ identifier, kind: null, target: null, converge: false },
    links: links.flatMap(([from, to]) =>
      from === index ? { target: NAMES[to] ?? "", trigger: "success", condition: null } : [],
    ),
  }));

test("links run left to right, and no two nodes overlap", () => {
  const property = fc.property(pairs, (links) => {
    const { boxes, routes } = layOut(nodesOf(links.filter(([from, to]) => from < to)));
    for (const { from, to } of routes) expect(boxes.get(from)?.x).toBeLessThan(boxes.get(to)?.x ?? Number.NaN);
    const all = [...boxes.values()];
    const touching = all.flatMap((one) =>
      all.filter(
        ({ x, y, width, height }) =>
          x < one.x + one.width && one.x < x + width && y < one.y + one.height && one.y < y + height,
      ),
    );
    expect(touching).toEqual(all);
  });
  fc.assert(property, { seed: 8 });
});

test("a graph with cycles is still drawn, with every link", () => {
  const property = fc.property(pairs, (links) => {
    const { routes } = layOut(nodesOf(links));
    expect(routes.filter(({ link, path }) => link && !path.includes("NaN"))).toHaveLength(links.length);
  });
  fc.assert(property, { seed: 8 });
});
