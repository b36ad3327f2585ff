import { useQuery } from "@tanstack/react-query";
import { api, reply } from "../api/client";
import type { Schemas } from "../api/types";
import { JobLink } from "../jobs/JobParts";
import { count, duration } from "../ui/format";
import { Loaded, Notice } from "../ui/Notices";
import { Page } from "../ui/Page";
import { type Columns, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { Tags } from "./Collection";

const COLUMNS: Columns<Schemas["Worker"]> = {
  Worker: ({ host, pid, name }) => (
    <span title={name}>
      <strong>{host}</strong> <span className="quiet">process {pid}</span>
    </span>
  ),
  State: ({ alive, stopping, silent_for }) =>
    alive ? (
      <span className={`tag ${stopping ? "orange" : "green"}`}>{stopping ? "Stopping" : "Alive"}</span>
    ) : (
      <span className="tag red">Silent for {duration(silent_for)}</span>
    ),
  Queues: ({ queues }) => (queues.length ? <Tags names={queues} /> : "All"),
  Busy: ({ jobs, slots }) => `${jobs.length} of ${slots}`,
  Jobs: ({ jobs }) => jobs.map((id) => <JobLink key={id} id={id} />),
  Started: ({ started }) => <Time at={started} />,
};

const QUEUES: Columns<Schemas["Queue"]> = {
  Queue: ({ name }) => name ?? "default",
  "Waiting jobs": ({ waiting }) => waiting,
};

const ABOUT = {
  sqlite: "With SQLite, the server runs every job itself.",
  postgresql: "With PostgreSQL, each onward worker process takes jobs from its queues.",
};

export function Workers() {
  const query = useQuery({
    queryKey: ["workers"],
    queryFn: () => reply(api.GET("/api/v1/workers")),
    refetchInterval: 2000,
  });
  return (
    <Page title="Workers" about={query.data && ABOUT[query.data.database]}>
      <Loaded query={query}>
        {({ workers, queues }) => (
          <>
            {queues
              .filter((queue) => !queue.served)
              .map(({ name, waiting }) => (
                <Notice key={name} tone="orange">
                  No worker serves the queue "{name ?? "default"}", which holds {count(waiting, "job")}.
                </Notice>
              ))}
            <Table label="Workers" rows={workers} columns={COLUMNS} rowKey={(worker) => worker.name} />
            {queues.length > 0 && (
              <Table label="Queues" rows={queues} columns={QUEUES} rowKey={(queue) => queue.name ?? ""} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
