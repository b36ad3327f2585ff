/** Where a workflow's nodes and links go, left to right from START. */

import dagre from "@dagrejs/dagre";
import type { Link, Node } from "../api/types";

/** No node has an empty identifier. */
export const START = "";
export const CARD = { width: 200, height: 76 };
const START_SIZE = { width: 72, height: 36 };
/** How far apart two links between one pair of nodes run. */
const SPREAD = 14;

export type Point = { x: number; y: number };
export type Box = Point & typeof CARD;
export type Route = {
  from: string;
  to: string;
  position: number;
  link?: Link;
  path: string;
  middle: Point;
  end: Point;
};
export type Layout = { boxes: Map<string, Box>; routes: Route[]; width: number; height: number };

export function layOut(nodes: Node[]): Layout {
  // Dagre keeps nodes in plain objects, so it gets numbers and never a name such as "constructor".
  const keys = new Map([START, ...nodes.map((node) => node.identifier)].map((name, index) => [name, `n${index}`]));
  const key = (name: string) => keys.get(name) as string;
  const links = nodes
    .flatMap((node) => node.links.map((link, position) => ({ from: node.identifier, to: link.target, position, link })))
    .filter(({ to }) => keys.has(to));
  const children = new Set(links.map(({ to }) => to));
  const roots = nodes.filter((node) => !children.has(node.identifier));
  const all = [...roots.map((node) => ({ from: START, to: node.identifier, position: 0 })), ...links];

  const graph = new dagre.graphlib.Graph();
  graph.setGraph({
    rankdir: "LR",
    ranksep: 68,
    nodesep: 36,
    edgesep: 36,
    ranker: nodes.length > 100 ? "tight-tree" : "network-simplex",
  });
  for (const name of keys.keys()) graph.setNode(key(name), { ...(name === START ? START_SIZE : CARD) });
  // Where nothing else decides, dagre puts the last link on top.
  for (const { from, to } of all.toReversed()) graph.setEdge(key(from), key(to), {});
  dagre.layout(graph);

  const boxes = new Map<string, Box>();
  for (const name of keys.keys()) {
    const { x, y, width, height } = graph.node(key(name));
    boxes.set(name, { x: x - width / 2, y: y - height / 2, width, height });
  }
  const seen = new Map<string, number>();
  const routes = all.map((each) => {
    const pair = key(each.from) + key(each.to);
    const earlier = seen.get(pair) ?? 0;
    seen.set(pair, earlier + 1);
    const bends: Point[] = graph.edge(key(each.from), key(each.to)).points.slice(1, -1);
    return { ...each, ...route(boxes.get(each.from) as Box, boxes.get(each.to) as Box, bends, earlier * SPREAD) };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { boxes, routes, width, height };
}

/** Dagre bends a link between columns and in each column that it passes. There it runs level, clear of the cards. */
function route(from: Box, to: Box, bends: Point[], shift: number): Pick<Route, "path" | "middle" | "end"> {
  const passed = to.x > from.x ? bends.filter((_, index) => index % 2 === 1) : [];
  const points = [
    { x: from.x + from.width, y: from.y + from.height / 2 },
    ...passed.flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * CARD.width) / 2, y }))),
    { x: to.x - 1, y: to.y + to.height / 2 },
  ].map(({ x, y }) => ({ x, y: y + shift }));
  const steps = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    return before ? `C${(before.x + x) / 2},${before.y} ${(before.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  const [left, right] = points.slice(points.length / 2 - 1) as [Point, Point];
  return {
    path: steps.join(""),
    end: points.at(-1) as Point,
    middle: { x: (left.x + right.x) / 2, y: (left.y + right.y) / 2 },
  };
}
