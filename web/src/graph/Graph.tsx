/** The one graph of all pages. A view says how each node looks and what a click does. */

import "@xyflow/react/dist/base.css";
import "../styles/graph.css";
import { type Node as FlowNode, type NodeProps, ReactFlow, ReactFlowProvider } from "@xyflow/react";
import { type ReactNode, useMemo, useRef } from "react";
import type { Node } from "../api/types";
import { Camera, useFollowFocus } from "./Camera";
import { Card, type Look } from "./Card";
import { Links } from "./Links";
import { type Box, layOut, type Route, START } from "./layout";
import { TRIGGERS } from "./names";

/** Above this many nodes, only those in view are in the document. */
const MANY = 150;

export type GraphProps<N extends Node = Node> = {
  nodes: N[];
  look?(node: N): Look;
  selected?: string;
  onOpen?(node: N): void;
  onStart?(): void;
  onLink?(route: Route): void;
};

type Drawn = FlowNode<{ content: ReactNode }>;

const NODE_TYPES = { default: ({ data }: NodeProps<Drawn>) => data.content };

export default function Graph(props: GraphProps) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

function Canvas({ nodes, look, selected, onOpen, onStart, onLink }: GraphProps) {
  const layout = useLayout(nodes);
  const looks = new Map(nodes.map((node) => [node.identifier, look?.(node) ?? {}]));
  const Start = onStart ? "button" : "div";
  const start = (
    <Start className="start" onClick={onStart} title={onStart && "Add a root node"}>
      START
    </Start>
  );
  const drawn = [
    placed(START, layout.boxes.get(START) as Box, start),
    ...nodes.map((node) =>
      placed(
        node.identifier,
        layout.boxes.get(node.identifier) as Box,
        <Card
          node={node}
          look={looks.get(node.identifier) as Look}
          selected={selected === node.identifier}
          onOpen={onOpen && (() => onOpen(node))}
        />,
      ),
    ),
  ];
  return (
    <section className="graph" aria-label="Workflow graph" onFocus={useFollowFocus()}>
      <ReactFlow
        nodes={drawn}
        nodeTypes={NODE_TYPES}
        minZoom={0.005}
        maxZoom={1.6}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        elementsSelectable={false}
        zoomOnDoubleClick={false}
        panActivationKeyCode={null}
        deleteKeyCode={null}
        disableKeyboardA11y
        onlyRenderVisibleElements={nodes.length > MANY}
        attributionPosition="top-right"
      >
        <Links routes={layout.routes} nodes={nodes} looks={looks} onLink={onLink} />
      </ReactFlow>
      <Camera
        layout={layout}
        nodes={nodes}
        selected={selected}
        interesting={nodes.find((node) => needsAttention(looks.get(node.identifier)))?.identifier}
      />
      <ul className="legend" aria-label="Legend">
        {Object.entries(TRIGGERS).map(([trigger, label]) => (
          <li key={trigger} className={trigger}>
            {label}
          </li>
        ))}
      </ul>
    </section>
  );
}

const needsAttention = (look?: Look) =>
  ["failed", "error", "waiting", "running", "will_run", "will_resume"].includes(look?.state ?? "");

/** Lays out again only when the shape changes, and not when a node's state does. */
function useLayout(nodes: Node[]) {
  const shape = useMemo(() => JSON.stringify(nodes.map((node) => [node.identifier, node.links])), [nodes]);
  const last = useRef<{ shape: string; layout: ReturnType<typeof layOut> }>(null);
  if (last.current?.shape !== shape) last.current = { shape, layout: layOut(nodes) };
  return last.current.layout;
}

/** With its size and handles given, React Flow need not draw a node in order to measure it. */
function placed(identifier: string, { x, y, width, height }: Box, content: ReactNode): Drawn {
  return {
    id: `n${encodeURIComponent(identifier)}`,
    position: { x, y },
    width,
    height,
    measured: { width, height },
    handles: [],
    data: { content },
  };
}
