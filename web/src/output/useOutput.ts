import { useQuery } from "@tanstack/react-query";
import { api, reply } from "../api/client";
import type { Job } from "../api/types";
import { appended } from "./lines";

const POLL_MS = { job: 250, workflow: 1500 };

type Read = { lines: string[]; next: number; more: boolean; ended: boolean };

/** Each read goes on where the last one stopped, so a dropped connection leaves no gap. */
export function useOutput({ id, type }: Job) {
  // A workflow's output is put together from its nodes', and always comes whole.
  const isWhole = type === "workflow_job";
  return useQuery<Read>({
    queryKey: ["output", id],
    async queryFn({ client, queryKey }) {
      const before = isWhole ? undefined : client.getQueryData<Read>(queryKey);
      const params = { path: { id }, query: { after: before?.next ?? 0 } };
      const { text, ...rest } = await reply(api.GET("/api/v1/jobs/{id}/output", { params }));
      return { ...rest, lines: appended(before?.lines ?? [""], text) };
    },
    refetchInterval: ({ state: { data } }) => !data?.ended && (isWhole ? !data?.more && POLL_MS.workflow : POLL_MS.job),
    structuralSharing: false,
    gcTime: 0,
  });
}
