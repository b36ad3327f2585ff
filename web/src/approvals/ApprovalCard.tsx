import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { useUser } from "../api/session";
import type { Approval } from "../api/types";
import { withQuery } from "../ui/address";
import { announceFailure } from "../ui/Notices";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { AnswerButtons, Asked, answer, CommentField, type Verdict } from "./Answering";

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { name, status, root, parent_id, node, username, created, can_approve, can_deny } = approval;
  const [comment, setComment] = useState("");
  const answering = useMutation({
    mutationFn: (verdict: Verdict) => answer(approval, verdict, comment),
    onError: announceFailure,
  });
  const hindrance = whyNot(approval, useUser().username);
  const job = `#${root.id} ${root.name}`;
  return (
    <article className="approval stack" aria-label={name}>
      <div>
        <div className="row apart">
          <h2>{name}</h2>
          <Status state={status === "pending" ? "waiting" : status} />
        </div>
        <p className="facts">
          {approval.can_see_job ? (
            <Link href={withQuery(`/jobs/${parent_id}`, { node })}>{job}</Link>
          ) : (
            <span>{job}</span>
          )}
          <span>Launched by {username}</span>
          <Time at={created} />
          {approval.timed_out && <span className="tag orange">Timed out</span>}
        </p>
      </div>
      <Asked approval={approval} />
      {hindrance && <p className="quiet">{hindrance}</p>}
      {(can_approve || can_deny) && (
        <div className="answer">
          <CommentField value={comment} onChange={setComment} />
          <AnswerButtons approval={approval} onAnswer={answering.mutate} disabled={answering.isPending} />
        </div>
      )}
    </article>
  );
}

function whyNot({ status, can_approve, answers, username }: Approval, me: string): string {
  if (status !== "pending" || can_approve) return "";
  if (answers.some((each) => each.username === me)) return "You have answered. It waits for somebody else.";
  return username === me
    ? "You launched this, so somebody else must approve it."
    : "You lack the role to approve this.";
}
