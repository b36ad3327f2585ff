import { lazy, Suspense } from "react";
import type { Node } from "../api/types";
import { Loading } from "../ui/Notices";
import type { GraphProps } from "./Graph";

export const loadGraph = () => import("./Graph");

const Drawn = lazy(loadGraph);

export const Graph = <N extends Node>(props: GraphProps<N>) => (
  <Suspense fallback={<Loading />}>
    <Drawn {...props} />
  </Suspense>
);
