import { useQuery } from "@tanstack/react-query";
import { X } from "lucide-react";
import { useEffect, useRef } from "react";
import { api, reply } from "../api/client";
import type { Job, JobNode } from "../api/types";
import { titleOf } from "../graph/names";
import { go } from "../ui/address";
import { IconButton } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { Loaded } from "../ui/Notices";
import { STATES, Status } from "../ui/Status";
import { DataButtons, JobActions } from "./JobActions";
import { JobBody } from "./JobBody";
import { JobGraph } from "./JobGraph";
import { JobLink } from "./JobParts";
import { isActive, stateOfNode } from "./job";
import { jobQuery } from "./useJob";

const NO_JOB = {
  pending: "This node has not started yet.",
  do_not_run: "This node was not run: the links that it needs did not fire.",
};

export function NodePanel({ node }: { node: JobNode }) {
  const panel = useRef<HTMLElement>(null);
  const { dialog, ...dialogs } = useDialog();
  // It polls, since a browser has few connections to spare for streams.
  const query = useQuery({
    ...jobQuery(node.job ?? 0),
    enabled: node.job !== null,
    refetchInterval: ({ state }) => (!state.data || isActive(state.data.job) ? (isActive(node) ? 1000 : 200) : false),
  });
  const job = query.data?.job;
  useEffect(() => panel.current?.focus({ preventScroll: true }), []);

  function close() {
    document.querySelector<HTMLElement>(".face[aria-current]")?.focus();
    go({ node: null, line: null, show: null });
  }
  return (
    <section
      ref={panel}
      className="node-panel"
      aria-label={`Node ${titleOf(node)}`}
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <div className="toolbar">
        <h2>{titleOf(node)}</h2>
        <Status state={stateOfNode(node)} />
        <span className="facts grow">
          <JobLink id={node.job}>{node.status === "carried" ? "From job" : "Job"}</JobLink>
          {job && job.attempt > 1 && <Attempts job={job} />}
          {job && node.explanation && <span>{node.explanation}</span>}
        </span>
        {job && <DataButtons job={job} {...dialogs} />}
        {job && isActive(node) && <JobActions job={job} {...dialogs} />}
        <IconButton Icon={X} label="Close the node" onClick={close} />
      </div>
      {node.job === null ? (
        <p className="loading">{node.explanation || NO_JOB[node.status === "pending" ? "pending" : "do_not_run"]}</p>
      ) : (
        <Loaded query={query}>
          {(detail) =>
            detail.job.type === "workflow_job" ? <JobGraph detail={detail} /> : <JobBody job={detail.job} />
          }
        </Loaded>
      )}
      {dialog}
    </section>
  );
}

function Attempts({ job }: { job: Job }) {
  const query = { parent_id: job.parent_id, node: job.node, before: job.id, limit: 200 };
  const earlier = useQuery({
    queryKey: ["attempts", query],
    queryFn: () => reply(api.GET("/api/v1/jobs", { params: { query } })),
  });
  return earlier.data?.jobs.toReversed().map((each) => (
    <JobLink key={each.id} id={each.id}>
      Attempt {each.attempt} ({STATES[each.status].label.toLowerCase()})
    </JobLink>
  ));
}
