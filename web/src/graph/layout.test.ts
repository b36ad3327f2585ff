import fc from "fast-check";
import { expect, test } from "vitest";
import type { Node } from "../api/types";
import { type Box, CARD, layOut, START } from "./layout";

const NAMES = ["a", "constructor", "__proto__", "START", "1", "f", "g", "h"];
const pairs = fc.array(fc.tuple(fc.nat(7), fc.nat(7)), { maxLength: 14 });

const nodesOf = (links: [number, number][], names = NAMES): Node[] =>
  names.map((identifier, index) => ({
    ...{ identifier, kind: null, target: null, converge: false },
    links: links.flatMap(([from, to]) =>
      from === index ? { target: names[to] ?? "", trigger: "success", condition: null } : [],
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

test("only a link that closes a cycle runs backwards", () => {
  const property = fc.property(pairs, (links) => {
    const { boxes, routes } = layOut(nodesOf(links));
    const forwards = routes.filter(({ from, to }) => (boxes.get(from)?.x ?? 0) < (boxes.get(to)?.x ?? 0));
    for (const backwards of routes.filter((each) => !forwards.includes(each))) {
      const reached = new Set([backwards.to]);
      for (const name of reached) for (const { from, to } of forwards) if (from === name) reached.add(to);
      expect(reached).toContain(backwards.from);
    }
  });
  fc.assert(property, { seed: 8, numRuns: 500 });
});

test("a graph without nodes is its START", () => {
  const { boxes, ...rest } = layOut([]);
  const { width, height } = boxes.get(START) as Box;
  expect(rest).toEqual({ routes: [], width, height });
});

test("a link passes no card", () => {
  let stretches = 0;
  const property = fc.property(pairs, (links) => {
    const { boxes, routes } = layOut(nodesOf(links.filter(([from, to]) => from < to)));
    for (const [, ...numbers] of routes.flatMap(({ path }) => [...path.matchAll(/([\d.]+),([\d.]+)H([\d.]+)/g)])) {
      const [start, level, end] = numbers.map(Number) as [number, number, number];
      const inTheWay = [...boxes.values()].filter(
        ({ x, y, height }) => x >= start && x < end && level >= y && level <= y + height,
      );
      expect(inTheWay).toEqual([]);
      stretches++;
    }
  });
  fc.assert(property, { seed: 8 });
  expect(stretches).toBeGreaterThan(0);
});

test("a long chain stays level, and its links to one failure node share a lane", () => {
  const names = Array.from({ length: 500 }, (_, number) => `n${number}`);
  const links = names.slice(1).flatMap((_, from) => [from + 1, 499].map((to): [number, number] => [from, to]));
  const { boxes, routes, height } = layOut(nodesOf(links, names));
  expect(new Set([...boxes.values()].map((box) => box.y + box.height / 2)).size).toBe(1);
  expect(height).toBeLessThan(2 * CARD.height);
  expect(Math.max(...routes.map(({ path }) => path.split("C").length - 1))).toBe(2);
});

test("a first node that leads to every step of a long chain does not get a lane for each", () => {
  const names = Array.from({ length: 500 }, (_, number) => `n${number}`);
  const links = names.slice(2).flatMap((_, index) => [0, index + 1].map((from): [number, number] => [from, index + 2]));
  const { boxes, routes, height } = layOut(nodesOf([[0, 1], ...links], names));
  expect(height).toBeLessThan(100 * CARD.height);
  for (const { to, path } of routes) {
    const { x, y } = boxes.get(to) as Box;
    expect(path.split(" ").at(-1)).toBe(`${x - 1},${y + CARD.height / 2}`);
  }
});

test("siblings stand in the order of their links, unless another order spares a crossing", () => {
  const fromTheTop = (links: [number, number][]) => {
    const { boxes } = layOut(nodesOf(links, [..."rabcxy"]));
    return [..."abc"].sort((one, other) => (boxes.get(one)?.y ?? 0) - (boxes.get(other)?.y ?? 0)).join("");
  };
  expect(
    fromTheTop([
      [0, 3],
      [0, 1],
      [0, 2],
    ]),
  ).toBe("cab");
  expect(
    fromTheTop([
      [0, 1],
      [0, 2],
      [0, 3],
      [1, 4],
      [2, 5],
      [3, 4],
    ]),
  ).toMatch(/ac|ca/);
});
