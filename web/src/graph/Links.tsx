/** The links, as one drawing behind the nodes. They follow the layout's routes, which React Flow's edges cannot. */

import { ViewportPortal } from "@xyflow/react";
import { Pencil } from "lucide-react";
import type { Node } from "../api/types";
import type { Look } from "./Card";
import type { Route } from "./layout";
import { TRIGGERS, testOf, titleIn } from "./names";

type Props = { routes: Route[]; nodes: Node[]; looks: Map<string, Look>; onLink?: (route: Route) => void };

export function Links({ routes, nodes, looks, onLink }: Props) {
  return (
    <ViewportPortal>
      <svg className="links" aria-hidden="true">
        {routes.map((route, index) => {
          const { from, position, link, path, end } = route;
          const fired = looks.get(from)?.fired;
          const progress = fired ? (fired.includes(position) ? "fired" : "unfired") : "";
          return (
            <g key={index} className={`link ${link?.trigger ?? "root"} ${progress}`}>
              {/* biome-ignore lint/a11y/noStaticElementInteractions: the button on the link serves the keyboard. */}
              {onLink && link && <path className="reach nopan" d={path} onClick={() => onLink(route)} />}
              <path d={path} strokeDasharray={link?.condition ? "6 4" : undefined} />
              <path className="arrow" d={`M${end.x - 2},${end.y}l-6,-3.5v7z`} />
            </g>
          );
        })}
      </svg>
      {routes.map((route, index) => {
        const { from, to, link, middle } = route;
        if (!link || !(onLink || link.condition)) return null;
        const label = `Link from ${titleIn(nodes, from)} to ${titleIn(nodes, to)}: ${TRIGGERS[link.trigger]}`;
        return (
          <div key={index} className={`link-label nopan ${link.trigger}`} style={{ left: middle.x, top: middle.y }}>
            {link.condition && (
              <span className="clipped" title={testOf(link)}>
                {testOf(link)}
              </span>
            )}
            {onLink && (
              <button type="button" aria-label={label} title={label} onClick={() => onLink(route)}>
                <Pencil />
              </button>
            )}
          </div>
        );
      })}
    </ViewportPortal>
  );
}
