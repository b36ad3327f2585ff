import type { Node } from "../api/types";
import { onDemand } from "../ui/onDemand";
import type { GraphProps } from "./Graph";

const Drawn = onDemand(() => import("./Graph"));

export const loadGraph = Drawn.load;

export const Graph = <N extends Node>(props: GraphProps<N>) => <Drawn {...props} />;
