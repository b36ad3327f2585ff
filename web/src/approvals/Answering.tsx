import { useQuery } from "@tanstack/react-query";
import { Check, X } from "lucide-react";
import { type MouseEvent, useState } from "react";
import { api, byId, reply } from "../api/client";
import type { Approval } from "../api/types";
import { Button } from "../ui/Button";
import { ActionDialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { capital } from "../ui/format";
import { announce } from "../ui/Notices";
import { Time } from "../ui/Time";

export type Verdict = "approve" | "deny";

export const useApprovals = (decided: boolean, enabled = true) =>
  useQuery({
    queryKey: ["approvals", decided],
    queryFn: () => reply(api.GET("/api/v1/approvals", { params: { query: { decided } } })),
    enabled,
    meta: { live: true },
    refetchInterval: 10_000, // An answer that does not yet decide sends no event.
  });

export async function answer({ id, name }: Approval, verdict: Verdict, comment: string) {
  await api.POST(`/api/v1/approvals/{id}/${verdict}`, { ...byId(id), body: { comment } });
  announce(`You ${verdict === "approve" ? "approved" : "denied"} "${name}".`);
}

export function AnswerButtons(props: { approval: Approval; onAnswer: (verdict: Verdict) => void; disabled?: boolean }) {
  const { approval, onAnswer, disabled } = props;
  // The second half of a double click could land on the next approval, which moves up when this one goes.
  const once = (verdict: Verdict) => (event: MouseEvent) => event.detail < 2 && onAnswer(verdict);
  return (
    <>
      {approval.can_approve && (
        <Button Icon={Check} className="primary" disabled={disabled} onClick={once("approve")}>
          Approve
        </Button>
      )}
      {approval.can_deny && (
        <Button Icon={X} disabled={disabled} onClick={once("deny")}>
          Deny
        </Button>
      )}
    </>
  );
}

/** A node has no room for the question, and nobody should answer one unread. */
export function AnswerDialog({
  approval,
  verdict,
  onClose,
}: {
  approval: Approval;
  verdict: Verdict;
  onClose: () => void;
}) {
  const [comment, setComment] = useState("");
  return (
    <ActionDialog
      title={approval.name}
      action={capital(verdict)}
      danger={verdict === "deny"}
      run={() => answer(approval, verdict, comment)}
      onClose={onClose}
    >
      <Asked approval={approval} />
      <CommentField value={comment} onChange={setComment} />
    </ActionDialog>
  );
}

export const CommentField = (props: { value: string; onChange: (value: string) => void }) => (
  <Field name="comment" label="Comment" placeholder="Optional" {...props} />
);

export function Asked({ approval }: { approval: Approval }) {
  const { description, context, required, answers, due, status } = approval;
  return (
    <>
      {description && <p className="prose">{description}</p>}
      {context && <pre>{context}</pre>}
      {required > 1 && (
        <p>
          {answers.filter((each) => each.approved).length} of {required} approvals
        </p>
      )}
      {answers.map(({ username, approved, time, comment }) => (
        <p key={username} className="prose">
          <span className={`tag ${approved ? "green" : "red"}`}>{approved ? "Approved" : "Denied"}</span> by {username},{" "}
          <Time at={time} />
          {comment && `: ${comment}`}
        </p>
      ))}
      {due && status === "pending" && (
        <p className="quiet">
          Times out <Time at={due} />
        </p>
      )}
    </>
  );
}
