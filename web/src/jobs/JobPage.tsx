import { useEffect } from "react";
import { Link } from "wouter";
import type { JobDetail } from "../api/types";
import { loadGraph } from "../graph/LazyGraph";
import { Output } from "../output/Output";
import { go, useParameter } from "../ui/address";
import { useDialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { Loaded, Notice } from "../ui/Notices";
import { useTitle } from "../ui/Page";
import { STATES, Status } from "../ui/Status";
import { Tabs } from "../ui/Tabs";
import { Time } from "../ui/Time";
import { DataButtons, JobActions } from "./JobActions";
import { JobBody } from "./JobBody";
import { JobGraph } from "./JobGraph";
import { JobDuration, JobLink } from "./JobParts";
import { hasFailed, stateOf, TYPES } from "./job";
import { NodePanel } from "./NodePanel";
import { useJob } from "./useJob";

export function JobPage({ id }: { id: number }) {
  useEffect(loadGraph, []);
  return (
    <div className="page filling">
      <Loaded query={useJob(id)}>
        {(detail) => (
          <>
            <JobHead detail={detail} />
            {detail.job.type === "workflow_job" ? (
              <WorkflowBody detail={detail} />
            ) : (
              <div className="card panel">
                <JobBody job={detail.job} />
              </div>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

function JobHead({ detail: { job, nodes, ancestors, relaunched_as } }: { detail: JobDetail }) {
  const { dialog, ...dialogs } = useDialog();
  const handled = job.status === "successful" ? nodes.filter((node) => hasFailed(node)).length : 0;
  useTitle(`#${job.id} ${job.name}: ${STATES[stateOf(job)].label}`);
  return (
    <>
      <div className="page-head">
        <div className="grow">
          <nav className="trail" aria-label="Breadcrumb">
            <Link href="/jobs">Jobs</Link>
            {ancestors.map((each) => (
              <Link key={each.id} href={`/jobs/${each.id}`}>
                {each.name}
              </Link>
            ))}
            <span>#{job.id}</span>
          </nav>
          <div className="row">
            <h1>{job.name}</h1>
            <output className="pill" aria-label="Job status">
              <Status state={stateOf(job)} />
            </output>
            {handled > 0 && <span className="tag orange">{count(handled, "handled failure")}</span>}
          </div>
          <p className="facts">
            <span>
              {job.sliced ? "Sliced job" : TYPES[job.type]} {job.launch_type === "scheduled" ? "scheduled" : "launched"}{" "}
              by {job.username}
            </span>
            <Time at={job.started ?? job.created} />
            <JobDuration job={job} />
            {job.revision && <code title={job.revision}>{job.revision.slice(0, 10)}</code>}
            {job.queue && <span>Queue {job.queue}</span>}
            <JobLink id={job.relaunch_of}>Relaunch of</JobLink>
            {relaunched_as.map((each) => (
              <JobLink key={each} id={each}>
                Relaunched as
              </JobLink>
            ))}
          </p>
        </div>
        <div className="row">
          <DataButtons job={job} {...dialogs} />
          <JobActions job={job} {...dialogs} />
        </div>
      </div>
      {job.explanation && <Notice tone={hasFailed(job) ? "red" : "orange"}>{job.explanation}</Notice>}
      {dialog}
    </>
  );
}

function WorkflowBody({ detail }: { detail: JobDetail }) {
  const view = useParameter("view") === "output" ? "output" : "graph";
  const selected = useParameter("node");
  const node = detail.nodes.find((each) => each.identifier === selected);
  return (
    <div className="card panel">
      <div className="toolbar">
        <Tabs
          label="View"
          tabs={{ graph: "Graph", output: "Output" }}
          current={view}
          onChange={(view) => go({ view, line: null })}
        />
      </div>
      {view === "output" ? (
        <Output job={detail.job} />
      ) : (
        <>
          <JobGraph detail={detail} selected={selected} />
          {node && <NodePanel key={`${node.identifier} ${node.job}`} node={node} />}
        </>
      )}
    </div>
  );
}
