/** What a job without a graph shows: an approval its question, and the others their output. */

import { useQuery } from "@tanstack/react-query";
import { api, byId, reply } from "../api/client";
import type { Job } from "../api/types";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { Output } from "../output/Output";
import { go, useParameter } from "../ui/address";
import { Loaded } from "../ui/Notices";
import { Tabs } from "../ui/Tabs";
import { HostsByTask } from "./HostsByTask";
import { hasFailed, isActive } from "./job";

export function JobBody({ job }: { job: Job }) {
  if (job.type === "workflow_approval") return <ApprovalBody job={job} />;
  return job.type === "job" ? <PlaybookBody job={job} /> : <Output job={job} />;
}

function ApprovalBody({ job }: { job: Job }) {
  const query = useQuery({
    queryKey: ["approval", job.id],
    queryFn: () => reply(api.GET("/api/v1/approvals/{id}", byId(job.id))),
    meta: { live: true },
  });
  return (
    <div className="scrolling">
      <Loaded query={query}>{(approval) => <ApprovalCard approval={approval} />}</Loaded>
    </div>
  );
}

function PlaybookBody({ job }: { job: Job }) {
  const show = useParameter("show") === "hosts" ? "hosts" : "output";

  const tasks = useQuery({
    queryKey: ["tasks", job.id, job.status],
    queryFn: () => reply(api.GET("/api/v1/jobs/{id}/tasks", byId(job.id))),
    enabled: show === "hosts" || hasFailed(job),
    refetchInterval: isActive(job) && 1500,
    placeholderData: (before) => before,
  });
  const tabs = (
    <Tabs
      label="Playbook view"
      tabs={{ output: "Output", hosts: "Hosts by task" }}
      current={show}
      onChange={(show) => go({ show })}
    />
  );
  if (show === "hosts") return <HostsByTask query={tasks} tabs={tabs} />;
  return <Output job={job} tabs={tabs} failure={hasFailed(job) ? tasks.data?.first_failure_line : null} />;
}
