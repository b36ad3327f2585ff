import { Ban, ChevronDown, RotateCw } from "lucide-react";
import { api, byId } from "../api/client";
import type { Job } from "../api/types";
import { Button } from "../ui/Button";
import type { useDialog } from "../ui/Dialog";
import { Menu } from "../ui/Menu";
import { onDemand } from "../ui/onDemand";
import { RelaunchDialog } from "./RelaunchDialog";

const DataDialog = onDemand(() => import("./DataDialog"));

type Props = { job: Job } & Omit<ReturnType<typeof useDialog>, "dialog">;

export function JobActions({ job, open, confirm }: Props) {
  const from = (start: "first" | "failed", label: string) => ({
    label,
    choose: () => open((close) => <RelaunchDialog job={job} start={start} label={label} onClose={close} />),
  });
  const stoppedAt = `${job.status === "canceled" ? "Canceled" : "Failed"} ${job.sliced ? "task" : "node"}`;
  const canGoOn = job.sliced ? job.status !== "successful" : job.can_relaunch_from_failed;
  const effect =
    job.type === "workflow_job"
      ? "Its running nodes are stopped, and no other node starts."
      : `It stops where it is.${job.parent_id ? " None of its links fire, and other branches go on." : ""}`;
  const cancel = () =>
    confirm(`Cancel #${job.id} ${job.name}?`, effect, "Cancel job", () =>
      api.POST("/api/v1/jobs/{id}/cancel", byId(job.id)),
    );
  return (
    <>
      {job.can_cancel && (
        <Button Icon={Ban} onClick={cancel}>
          Cancel
        </Button>
      )}
      {job.can_relaunch && (
        <Menu items={[from("first", "First node"), ...(canGoOn ? [from("failed", stoppedAt)] : [])]}>
          <RotateCw />
          Relaunch from
          <ChevronDown />
        </Menu>
      )}
    </>
  );
}

export function DataButtons({ job, open }: Pick<Props, "job" | "open">) {
  const show = (what: "extra-vars" | "artifacts") => () =>
    open((close) => <DataDialog job={job} what={what} onClose={close} />);
  return (
    <>
      <Button onClick={show("extra-vars")}>Show extra vars</Button>
      <Button onClick={show("artifacts")}>Show artifacts</Button>
    </>
  );
}
