/** What part of the graph is in view. It fits the graph until the user moves it. */

import { useOptionsStore, useReactFlow, useViewportStore, type Viewport } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type FocusEvent, useEffectEvent, useLayoutEffect, useRef } from "react";
import type { Node } from "../api/types";
import { IconButton } from "../ui/Button";
import { SearchBox } from "../ui/Field";
import { matches } from "../ui/format";
import { type Box, type Layout, START } from "./layout";
import { titleOf } from "./names";

const MARGIN = 20;
/** The legend and the buttons lie over the bottom of the pane. */
const FOOT = 32;
/** A graph that would have to be smaller than this opens on a part of itself. */
const LEGIBLE = 0.5;

const FEW = 15;

type Size = { width: number; height: number };

const zoomToFit = (layout: Size, pane: Size) =>
  Math.min(1.1, (pane.width - 2 * MARGIN) / layout.width, (pane.height - 2 * MARGIN) / layout.height);

/** Centres the box, without showing emptiness on one side while the graph runs off the other. */
function viewOf(box: Box, zoom: number, layout: Size, pane: Size): Viewport {
  function offset(centre: number, whole: number, room: number) {
    const spare = room - whole * zoom;
    return spare >= 2 * MARGIN ? spare / 2 : Math.max(spare - MARGIN, Math.min(MARGIN, room / 2 - centre * zoom));
  }
  return {
    x: offset(box.x + box.width / 2, layout.width, pane.width),
    y: offset(box.y + box.height / 2, layout.height, pane.height),
    zoom,
  };
}

export function Camera({
  layout,
  nodes,
  selected,
  interesting,
}: {
  layout: Layout;
  nodes: Node[];
  selected?: string;
  interesting?: string;
}) {
  const flow = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => Math.max(0, state.height - FOOT));
  const isReady = useOptionsStore((state) => !!state.panZoom);
  const lastSet = useRef<Viewport>(null);

  function show(zoom: number, name = selected || interesting) {
    const box = layout.boxes.get(name ?? START) ?? (layout.boxes.get(START) as Box);
    const view = viewOf(box, zoom, layout, { width, height });
    void flow.setViewport(view);
    return view;
  }
  function find(search: string) {
    const found =
      nodes.find((node) => titleOf(node) === search) ??
      nodes.find((node) => matches(search, titleOf(node), node.target));
    if (found && search) show(1, found.identifier);
  }
  const settle = useEffectEvent((graph: Layout, pane: Size) => {
    const [now, last] = [flow.getViewport(), lastSet.current];
    if (last && (now.x !== last.x || now.y !== last.y || now.zoom !== last.zoom)) return;
    const zoom = zoomToFit(graph, pane);
    lastSet.current = show(zoom >= LEGIBLE ? zoom : 0.8);
  });
  useLayoutEffect(() => {
    if (isReady && width && height) settle(layout, { width, height });
  }, [layout, width, height, isReady]);

  return (
    <div className="camera">
      <IconButton Icon={Plus} label="Zoom in" onClick={() => flow.zoomIn()} />
      <IconButton Icon={Minus} label="Zoom out" onClick={() => flow.zoomOut()} />
      <IconButton Icon={Maximize} label="Fit to view" onClick={() => show(zoomToFit(layout, { width, height }))} />
      {nodes.length > FEW && <SearchBox label="Find a node" onChange={find} />}
    </div>
  );
}

/** Brings into view whatever the keyboard moves to. */
export function useFollowFocus() {
  const flow = useReactFlow();
  return ({ target, currentTarget }: FocusEvent<HTMLElement>) => {
    if (!target.matches(".react-flow :focus-visible:not([role=menuitem])")) return;
    currentTarget.firstElementChild?.scrollTo(0, 0);
    const [box, pane] = [target.getBoundingClientRect(), currentTarget.getBoundingClientRect()];
    if (box.left >= pane.left && box.right <= pane.right && box.top >= pane.top && box.bottom <= pane.bottom) return;
    const { x, y } = flow.screenToFlowPosition({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
    void flow.setCenter(x, y, { zoom: flow.getZoom() });
  };
}
