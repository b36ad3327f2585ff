import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { api, byId, reply } from "../api/client";
import { follow } from "../api/events";
import { isFinal } from "../api/refusal";
import type { Job, NodeState } from "../api/types";
import { type Changes, isActive, withChanges } from "./job";

/** A burst of events is drawn once. */
const GATHER_MS = 10;

export const jobQuery = (id: number) => ({
  queryKey: ["job", id],
  queryFn: () => reply(api.GET("/api/v1/jobs/{id}", byId(id))),
});

/** A job with its nodes, kept current until it ends. The component must be keyed by the id. */
export function useJob(id: number) {
  const { data, error, refetch } = useQuery(jobQuery(id));
  const [changes, setChanges] = useState<Changes>({ nodes: new Map() });
  const isLive = !!data && isActive(data.job) && !isFinal(error);
  const sequenceRead = useEffectEvent(() => data?.job.sequence ?? 0);

  useEffect(() => {
    if (!isLive) return;
    const gathered: Changes = { nodes: new Map() };
    let position = sequenceRead();
    let timer: number | undefined;
    function showSoon() {
      if (timer) return;
      timer = window.setTimeout(() => {
        timer = undefined;
        setChanges({ ...gathered });
      }, GATHER_MS);
    }
    return follow<{ node: NodeState; job: Job }>(
      () => `/api/v1/jobs/${id}/events?after=${position}`,
      {
        node(node) {
          gathered.nodes.set(node.identifier, node);
          position = node.sequence;
          showSoon();
        },
        job(job) {
          gathered.job = job;
          showSoon();
        },
      },
      () => void refetch({ cancelRefetch: false }), // A stream cannot say why it was refused.
    );
  }, [id, isLive, refetch]);

  return { error, data: useMemo(() => data && withChanges(data, changes), [data, changes]) };
}
