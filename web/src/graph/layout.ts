/**
 * Where a workflow's nodes and links go, left to right from START.
 *
 * A node stands one column behind its last parent, as near to its parents' height as its column allows. A link that
 * passes a column takes a lane there. Links of one trigger into one node share their lanes, so the work stays linear
 * when every step of a long chain leads to one failure node. Other shapes could need the square of their nodes in
 * lanes, so links past `MOST_LANES` get none.
 */

import type { Link, Node } from "../api/types";

/** No node has an empty identifier. */
export const START = "";
export const CARD = { width: 200, height: 76 };
const START_SIZE = { width: 72, height: 36 };
const LANE = { width: CARD.width, height: 0 };
const GAP = { x: 68, y: 36 };
/** How far apart two links between one pair of nodes run. */
const SPREAD = 14;
const SWEEPS = 4;
/** Enough for a link along the longest chain that a workflow may have. */
const MOST_LANES = 10_000;

export type Point = { x: number; y: number };
export type Box = Point & typeof CARD;
type Edge = { from: string; to: string; position: number; link?: Link };
type Line = { path: string; middle: Point; end: Point };
export type Route = Edge & Line;
export type Layout = { boxes: Map<string, Box>; routes: Route[]; width: number; height: number };

/** A card's or a lane's place in a column. Its `y` is its middle. */
type Slot = typeof CARD & {
  column: number;
  y: number;
  before: Slot[];
  after: Slot[];
  /** The most cards on a way from here to the end. */
  ahead: number;
  /** The last lane that a link reaches from this one without a bend. */
  straightTo?: Slot;
};

export function layOut(nodes: Node[]): Layout {
  const names = new Set(nodes.map((node) => node.identifier));
  const links = nodes
    .flatMap((node) => node.links.map((link, position) => ({ from: node.identifier, to: link.target, position, link })))
    .filter(({ to }) => names.has(to));
  const children = new Set(links.map(({ to }) => to));
  const roots = [...names].filter((name) => !children.has(name));
  const edges: Edge[] = [...roots.map((to) => ({ from: START, to, position: 0 })), ...links];

  const columnOf = columnsOf([START, ...names], edges);
  const cards = new Map([START, ...names].map((name) => [name, slot(name ? CARD : START_SIZE, columnOf.get(name))]));
  const card = (name: string) => cards.get(name) as Slot;
  const lanes = new Map<string, Slot[]>();
  let spareLanes = MOST_LANES;
  const firstStops = edges.map(({ from, to, link }) => {
    const key = `${link?.trigger} ${to}`;
    const way = lanes.get(key) ?? [card(to)];
    const needed = Math.max(0, card(to).column - card(from).column - way.length);
    if (needed > spareLanes) return card(to);
    spareLanes -= needed;
    lanes.set(key, way);
    return connect(card(from), way);
  });
  const slots = [...new Set([...cards.values(), ...[...lanes.values()].flat()])];
  const columns = [...groupBy(slots.toSorted(byColumn), ({ column }) => column).values()];
  order(columns);
  place(columns);

  const top = slots.reduce((least, { y, height }) => Math.min(least, y - height / 2), 0);
  for (const each of slots) each.y -= top;
  for (const way of lanes.values()) straighten(way);
  const seen = new Map<string, number>();
  const routes = edges.map((edge, index) => {
    const pair = JSON.stringify([edge.from, edge.to]);
    const earlier = seen.get(pair) ?? 0;
    seen.set(pair, earlier + 1);
    return { ...edge, ...route(card(edge.from), firstStops[index] as Slot, earlier * SPREAD) };
  });
  return {
    boxes: new Map([...cards].map(([name, each]) => [name, boxOf(each)])),
    routes,
    width: slots.reduce((most, each) => Math.max(most, left(each) + each.width), 0),
    height: slots.reduce((most, { y, height }) => Math.max(most, y + height / 2), 0),
  };
}

const slot = (size: typeof CARD, column = 0): Slot => ({ ...size, column, y: 0, before: [], after: [], ahead: 0 });
const byColumn = (one: Slot, other: Slot) => one.column - other.column;
const byY = (one: Slot, other: Slot) => one.y - other.y;
const left = ({ column }: Slot) => column && START_SIZE.width + column * GAP.x + (column - 1) * CARD.width;
const boxOf = (of: Slot): Box => ({ x: left(of), y: of.y - of.height / 2, width: of.width, height: of.height });
const meanY = (slots: Slot[]) => slots.reduce((sum, { y }) => sum + y, 0) / (slots.length || 1);

/** `Map.groupBy`, which Node 20 lacks. */
function groupBy<T, K>(items: T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map(items.map((item) => [keyOf(item), [] as T[]]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return groups;
}

/** Each node is one column behind its last parent. In a draft, a link that closes a cycle does not count. */
function columnsOf(names: string[], edges: Edge[]): Map<string, number> {
  const into = groupBy(edges, ({ to }) => to);
  const columns = new Map<string, number>();
  for (const name of parentsFirst(names, edges)) {
    const behind = (into.get(name) ?? []).reduce((most, { from }) => Math.max(most, columns.get(from) ?? 0), 0);
    columns.set(name, name === START ? 0 : behind + 1);
  }
  return columns;
}

/** A depth-first walk, on a stack of its own since a chain may be longer than the browser's. */
function parentsFirst(names: string[], edges: Edge[]): string[] {
  const outOf = groupBy(edges, ({ from }) => from);
  const [entered, finished] = [new Set<string>(), new Set<string>()];
  const stack = names.toReversed();
  for (let name = stack.pop(); name !== undefined; name = stack.pop()) {
    if (entered.has(name)) {
      finished.add(name);
      continue;
    }
    entered.add(name);
    stack.push(name);
    for (const { to } of outOf.get(name) ?? []) if (!entered.has(to)) stack.push(to);
  }
  return [...finished].reverse();
}

/** `way` is a link's target and the lanes that lead to it, backwards. Returns the link's first stop on it. */
function connect(from: Slot, way: Slot[]): Slot {
  const target = way[0] as Slot;
  const passed = target.column - from.column - 1;
  if (passed < 0) return target;
  const join = (one: Slot, next: Slot) => {
    one.after.push(next);
    next.before.push(one);
    return next;
  };
  while (way.length <= passed) {
    const lane = slot(LANE, target.column - way.length);
    join(lane, way.at(-1) as Slot);
    way.push(lane);
  }
  return join(from, way[passed] as Slot);
}

/** Siblings start in the order of their links. Sorting by parents and by children in turn then spares crossings. */
function order(columns: Slot[][]) {
  for (const column of columns) {
    for (const each of column) for (const [index, next] of each.after.entries()) next.y = index;
  }
  for (const column of columns) sortBy(column.sort(byY), "before");
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of columns.toReversed()) sortBy(column, "after");
    for (const column of columns) sortBy(column, "before");
  }
}

/** A slot with no neighbour on that side keeps its place. Meanwhile `y` is only a number in its column. */
function sortBy(column: Slot[], side: "before" | "after") {
  const movable = column.filter((each) => each[side].length);
  for (const each of movable) each.y = meanY(each[side]);
  const sorted = movable.sort(byY).values();
  for (const [index, each] of column.entries()) {
    const placed = each[side].length ? (sorted.next().value as Slot) : each;
    placed.y = index;
    column[index] = placed;
  }
}

function place(columns: Slot[][]) {
  for (const each of columns.flat().reverse()) {
    each.ahead = each.after.reduce((most, { ahead }) => Math.max(most, ahead), 0) + (each.height ? 1 : 0);
  }
  for (const column of columns) stack(column.map((slot) => ({ slot, y: wishOf(slot) })));
}

/** A lane goes straight on, and a card is level with the cards that lead to it. */
function wishOf({ before, height }: Slot): number {
  const alike = before.filter((each) => !each.height === !height);
  return meanY(alike.length ? alike : before);
}

/** Slots that would overlap form a pile. Those with the most ahead of them decide where it stands. */
function stack(wishes: { slot: Slot; y: number }[]) {
  type Pile = { first: number; ahead: number; sum: number; count: number };
  const shiftOf = ({ sum, count }: Pile) => sum / count;
  const piles: Pile[] = [];
  let bottom = 0;
  for (const [first, { slot, y }] of wishes.entries()) {
    slot.y = bottom + slot.height / 2;
    bottom += slot.height + GAP.y;
    let pile = { first, ahead: slot.ahead, sum: y - slot.y, count: 1 };
    for (let above = piles.at(-1); above && shiftOf(above) > shiftOf(pile); above = piles.at(-1)) {
      const both = { ...above, sum: above.sum + pile.sum, count: above.count + pile.count };
      pile = above.ahead === pile.ahead ? both : { ...(above.ahead > pile.ahead ? above : pile), first: above.first };
      piles.pop();
    }
    piles.push(pile);
  }
  for (const [index, pile] of piles.entries()) {
    for (const { slot } of wishes.slice(pile.first, piles[index + 1]?.first)) slot.y += Math.round(shiftOf(pile));
  }
}

function straighten(way: Slot[]) {
  for (const lane of way.slice(1)) {
    const next = lane.after[0] as Slot;
    lane.straightTo = (next.y === lane.y && next.straightTo) || lane;
  }
}

/** A link bends only between columns. Its label is in the first gap, before it may join other links. */
function route(from: Slot, first: Slot, shift: number): Line {
  const exit = (of: Slot) => ({ x: left(of) + of.width, y: of.y + shift });
  const entry = (of: Slot) => ({ x: left(of) - 1, y: of.y + shift });
  const [start, stop] = [exit(from), entry(first)];
  if (first.column !== from.column + 1) return overhead(start, stop);
  let [path, at] = [`M${start.x},${start.y}${bend(start, stop)}`, first];
  while (at.straightTo) {
    const corner = exit(at.straightTo);
    at = at.straightTo.after[0] as Slot;
    path += `H${corner.x}${bend(corner, entry(at))}`;
  }
  return { path, end: entry(at), middle: { x: (start.x + stop.x) / 2, y: (start.y + stop.y) / 2 } };
}

const bend = (start: Point, { x, y }: Point) => `C${(start.x + x) / 2},${start.y} ${(start.x + x) / 2},${y} ${x},${y}`;

/** A link that has no lanes, or closes a draft's cycle, runs above its two cards. */
function overhead(start: Point, end: Point): Line {
  const [y, reach] = [Math.min(start.y, end.y) - (CARD.height + GAP.y) / 2, GAP.x / 2];
  const turn = (x: number, from: number, to: number, side: number) =>
    `C${x + side},${from} ${x + side},${to} ${x},${to}`;
  const [up, down] = [
    { x: start.x + GAP.x, y },
    { x: end.x - GAP.x, y },
  ];
  const way =
    start.x < end.x
      ? `${bend(start, up)}H${down.x}${bend(down, end)}`
      : `${turn(start.x, start.y, y, reach)}H${end.x}${turn(end.x, y, end.y, -reach)}`;
  return { path: `M${start.x},${start.y}${way}`, end, middle: { x: (start.x + end.x) / 2, y } };
}
