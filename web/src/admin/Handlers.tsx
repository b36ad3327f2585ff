import { useQuery } from "@tanstack/react-query";
import { CircleCheck, SearchX } from "lucide-react";
import { api, byId, reply } from "../api/client";
import type { Schemas } from "../api/types";
import { amend, useParameter } from "../ui/address";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { SearchBox } from "../ui/Field";
import { matches } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { type Columns, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { Action } from "./Collection";

type Debt = Schemas["OwedHandler"];

const COLUMNS: Columns<Debt> = {
  Handler: (debt) => <strong>{debt.handler}</strong>,
  State: ({ order, held, reason }) => (
    <>
      <span className={`tag ${held && !order ? "red" : "orange"}`}>
        {order ? `To ${order} at the next run` : held ? "Held" : "Owed"}
      </span>{" "}
      {reason}
    </>
  ),
  "Notified by": (debt) => debt.tasks.join(", "),
  Playbook: (debt) => debt.playbook,
  Since: (debt) => <Time at={debt.since} />,
};

async function release({ id, handler, host }: Debt) {
  await api.POST("/api/v1/handlers/{id}/release", byId(id));
  return `"${handler}" is due again on ${host}.`;
}

export default function Handlers() {
  const search = useParameter("search");
  const query = useQuery({
    queryKey: ["handlers"],
    queryFn: () => reply(api.GET("/api/v1/handlers")),
    refetchInterval: 5000,
  });
  const { dialog, confirm } = useDialog();
  const drop = ({ id, handler, host }: Debt) =>
    confirm(`Drop "${handler}" on ${host}?`, "The handler will not run for the change that notified it.", "Drop", () =>
      api.DELETE("/api/v1/handlers/{id}", byId(id)),
    );
  const actions = (debt: Debt) => (
    <>
      {debt.held && !debt.order && <Action run={() => release(debt)}>Release</Action>}
      {debt.order !== "drop" && <Button onClick={() => drop(debt)}>Drop</Button>}
    </>
  );
  return (
    <Page
      title="Owed handlers"
      about="Handlers that were notified and have not run yet. The next run of the playbook on that host runs them, unless they are held."
      tools={<SearchBox label="Search hosts and handlers" value={search} onChange={(search) => amend({ search })} />}
    >
      <Loaded query={query}>
        {(debts) => {
          const found = debts.filter((debt) => matches(search, debt.host, debt.handler, debt.playbook));
          if (!debts.length) return <Empty Icon={CircleCheck} title="No handler is owed" />;
          if (!found.length) return <Empty Icon={SearchX} title="No owed handler matches" />;
          return [...new Set(found.map((debt) => debt.host))].sort().map((host) => (
            <div key={host} className="stack">
              <h2>{host}</h2>
              <Table
                label={`Owed on ${host}`}
                rows={found.filter((debt) => debt.host === host)}
                columns={COLUMNS}
                rowKey={(debt) => debt.id}
                actions={actions}
              />
            </div>
          ));
        }}
      </Loaded>
      {dialog}
    </Page>
  );
}
