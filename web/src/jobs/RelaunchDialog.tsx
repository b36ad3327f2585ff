import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId, reply } from "../api/client";
import type { Job, Node, Schemas } from "../api/types";
import type { Look } from "../graph/Card";
import { Graph } from "../graph/LazyGraph";
import { titleOf } from "../graph/names";
import { ActionDialog } from "../ui/Dialog";
import { Fields, type Values } from "../ui/Field";
import { Loaded, Notice } from "../ui/Notices";
import { Status } from "../ui/Status";
import { openLaunched } from "./job";

type Preview = Schemas["RelaunchPreview"];

const SWITCHES = [
  {
    name: "resume",
    label: "Resume",
    help: "Continue each failed playbook at the task where each host stopped, instead of starting it again.",
    type: "checkbox" as const,
  },
  {
    name: "keep_succeeded",
    label: "Keep succeeded nodes",
    help: "Also carry the nodes that succeeded behind one that runs again, such as a cleanup or a rollback.",
    type: "checkbox" as const,
  },
];

export function RelaunchDialog(props: { job: Job; start: "first" | "failed"; label: string; onClose: () => void }) {
  const { job, start, label, onClose } = props;
  const [switches, setSwitches] = useState<Values>({});
  const resumesSlices = job.sliced && start === "failed"; // They run again as a whole, or are resumed.
  const request = {
    ...byId(job.id),
    body: { start, keep_succeeded: !!switches.keep_succeeded, resume: resumesSlices || !!switches.resume },
  };
  const preview = useQuery({
    queryKey: ["relaunch", request],
    queryFn: () => reply(api.POST("/api/v1/jobs/{id}/relaunch/preview", request)),
    gcTime: 0,
    placeholderData: keepPreviousData,
  });
  return (
    <ActionDialog
      title={`Relaunch #${job.id} ${job.name} from the ${label.toLowerCase()}`}
      size="huge"
      fleeting
      action="Relaunch"
      disabled={!preview.isSuccess || preview.isPlaceholderData}
      run={async () => openLaunched(await reply(api.POST("/api/v1/jobs/{id}/relaunch", request)))}
      onClose={onClose}
    >
      <Loaded query={preview}>{(data) => <Forecast preview={data} keep={request.body.keep_succeeded} />}</Loaded>
      {start === "failed" && !resumesSlices && <Fields fields={SWITCHES} values={switches} onChange={setSwitches} />}
    </ActionDialog>
  );
}

function Forecast({ preview, keep }: { preview: Preview; keep: boolean }) {
  const { nodes, carried, later, starting, pruned, resumed, warnings } = preview;
  function look({ identifier }: Node): Look {
    if (Object.hasOwn(carried, identifier)) return { state: "carried", elapsed: carried[identifier] };
    if (starting.includes(identifier)) return { state: resumed.includes(identifier) ? "will_resume" : "will_run" };
    if (pruned.includes(identifier)) return { state: "do_not_run" };
    if (!Object.hasOwn(later, identifier)) return { state: "may_run" };
    return keep ? { state: "may_carry", elapsed: later[identifier] } : { state: "may_rerun" };
  }
  return (
    <>
      <p className="quiet">A new job runs the workflow and its playbooks as they are now, with the same answers.</p>
      {warnings.length > 0 && <Notice tone="orange">{warnings.join("\n")}</Notice>}
      <div className="card frame">
        <Graph nodes={nodes} look={look} />
      </div>
      <dl className="forecast">
        {(["carried", "will_resume", "will_run", "may_run", "may_rerun", "may_carry", "do_not_run"] as const).map(
          (state) => {
            const names = nodes.filter((node) => look(node).state === state).map(titleOf);
            return (
              names.length > 0 && (
                <div key={state}>
                  <dt>
                    <Status state={state} />
                  </dt>
                  <dd>{names.join(", ")}</dd>
                </div>
              )
            );
          },
        )}
      </dl>
    </>
  );
}
