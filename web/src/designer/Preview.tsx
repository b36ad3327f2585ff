import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { RotateCcw } from "lucide-react";
import { useState } from "react";
import { api, reply } from "../api/client";
import { Graph } from "../graph/LazyGraph";
import { EXTRA_VARS } from "../launch/settings";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { FormDialog, type Values } from "../ui/Field";
import { toggled } from "../ui/format";
import { Loaded } from "../ui/Notices";
import { Status } from "../ui/Status";
import { readVariables } from "../ui/variables";
import type { OpenFile } from "./useDraft";

/** The server's scheduler makes the dry run. */
export function Preview({ file, workflow }: { file: OpenFile; workflow: string }) {
  const [failing, setFailing] = useState<string[]>([]);
  const [given, setGiven] = useState<Values>({});
  const { dialog, open } = useDialog();
  const nodes = file.check.data?.workflows.find((each) => each.name === workflow)?.nodes ?? [];
  const fail = failing.filter((name) => nodes.some((node) => node.identifier === name));
  const body = { ...file.place, text: file.checked, workflow, fail, extra_vars: readVariables(given.extra_vars) };
  const query = useQuery({
    queryKey: ["preview", body],
    queryFn: () => reply(api.POST("/api/v1/drafts/preview", { body })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  function give(values: Values) {
    readVariables(values.extra_vars);
    setGiven(values);
  }
  return (
    <>
      <div className="toolbar">
        <output className="row grow" aria-label="Workflow status">
          {query.data && (
            <>
              The workflow ends <Status state={query.data.status} />{" "}
              <span className="quiet">{query.data.explanation}</span>
            </>
          )}
        </output>
        <Button
          onClick={() =>
            open((close) => (
              <FormDialog
                title="Preview with these variables"
                action="Apply"
                fields={[EXTRA_VARS]}
                initial={given}
                run={give}
                onClose={close}
              />
            ))
          }
        >
          Extra vars
        </Button>
        <Button Icon={RotateCcw} onClick={() => setFailing([])}>
          Reset
        </Button>
      </div>
      <Loaded query={query}>
        {(preview) => (
          <Graph
            nodes={preview.nodes}
            look={({ identifier, status, fired }) => ({
              state: status,
              fired,
              flag: fail.includes(identifier) && status !== "failed" ? "would fail" : undefined,
            })}
            onOpen={(node) => setFailing(toggled(fail, node.identifier))}
          />
        )}
      </Loaded>
      <p className="hint">
        A dry run that launches nothing. Click a node to make it fail, and again to make it succeed.
      </p>
      {dialog}
    </>
  );
}
