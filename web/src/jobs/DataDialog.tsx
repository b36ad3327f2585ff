import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId, reply } from "../api/client";
import type { Job } from "../api/types";
import { CopyButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Notices";
import { Tabs } from "../ui/Tabs";
import { asYaml } from "../ui/variables";

const TITLES = { "extra-vars": "Extra vars", artifacts: "Artifacts" };

export default function DataDialog({
  job,
  what,
  onClose,
}: {
  job: Job;
  what: keyof typeof TITLES;
  onClose: () => void;
}) {
  const [format, setFormat] = useState<"json" | "yaml">("json");
  const query = useQuery({
    queryKey: [what, job.id],
    queryFn: () => reply(api.GET(`/api/v1/jobs/{id}/${what}`, byId(job.id))),
    meta: { live: true },
    gcTime: 0,
  });
  return (
    <Dialog title={`${TITLES[what]} of #${job.id} ${job.name}`} size="wide" onClose={onClose}>
      <div className="dialog-body">
        <Loaded query={query}>
          {(data) => {
            const text = format === "json" ? JSON.stringify(data, null, 2) : asYaml(data);
            return (
              <>
                <div className="row apart">
                  <Tabs label="Format" tabs={{ json: "JSON", yaml: "YAML" }} current={format} onChange={setFormat} />
                  <CopyButton text={text} />
                </div>
                <pre tabIndex={0}>{text}</pre>
              </>
            );
          }}
        </Loaded>
      </div>
    </Dialog>
  );
}
