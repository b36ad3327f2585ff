import { useLocation } from "wouter";
import type { JobDetail, JobNode } from "../api/types";
import { AnswerButtons, AnswerDialog, useApprovals } from "../approvals/Answering";
import type { Look } from "../graph/Card";
import { Graph } from "../graph/LazyGraph";
import { withQuery } from "../ui/address";
import { useDialog } from "../ui/Dialog";
import { isActive, stateOfNode } from "./job";

export function JobGraph({ detail: { job, nodes }, selected }: { detail: JobDetail; selected?: string }) {
  const [, navigate] = useLocation();
  const { dialog, open } = useDialog();
  const all = useApprovals(false, job.waiting_approvals.length > 0).data ?? [];
  const waiting = all.filter((each) => job.waiting_approvals.includes(each.id));

  function look(node: JobNode): Look {
    const approval = isActive(node)
      ? waiting.find((each) => each.id === node.job || each.parent_id === node.job)
      : undefined;
    return {
      state: approval ? "waiting" : stateOfNode(node),
      elapsed:
        node.job === null || (isActive(node) && (!node.started || stateOfNode(node) === "waiting" || approval))
          ? undefined
          : node.elapsed,
      since: isActive(node) ? node.started : null,
      fired: node.fired,
      tools: approval?.id === node.job && (
        <AnswerButtons
          approval={approval}
          onAnswer={(verdict) =>
            open((close) => <AnswerDialog approval={approval} verdict={verdict} onClose={close} />)
          }
        />
      ),
    };
  }
  function openNode(node: JobNode) {
    const isNested = node.kind === "workflow_job_template" && node.job !== null;
    navigate(isNested ? `/jobs/${node.job}` : withQuery(`/jobs/${job.id}`, { node: node.identifier }));
  }
  return (
    <>
      <Graph nodes={nodes} look={look} selected={selected} onOpen={openNode} />
      {dialog}
    </>
  );
}
