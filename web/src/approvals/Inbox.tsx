import { Inbox as Tray } from "lucide-react";
import { go, useParameter } from "../ui/address";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { useApprovals } from "./Answering";
import { ApprovalCard } from "./ApprovalCard";

export function Inbox() {
  const show = useParameter("show") === "decided" ? "decided" : "waiting";
  const tabs = (
    <Tabs
      label="Approvals"
      tabs={{ waiting: "Waiting", decided: "Decided" }}
      current={show}
      onChange={(show) => go({ show })}
    />
  );
  return (
    <div className="narrow">
      <Page title="Approvals" tools={tabs}>
        <Loaded query={useApprovals(show === "decided")}>
          {(approvals) =>
            approvals.length ? (
              // The oldest waits on top, so that a new one never slides under a finger.
              (show === "waiting" ? approvals.toReversed() : approvals).map((approval) => (
                <div key={approval.id} className="card">
                  <ApprovalCard approval={approval} />
                </div>
              ))
            ) : (
              <Empty
                Icon={Tray}
                title={show === "waiting" ? "Nothing is waiting for approval" : "Nothing has been decided yet"}
              />
            )
          }
        </Loaded>
      </Page>
    </div>
  );
}
