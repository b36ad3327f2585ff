import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { ListChecks } from "lucide-react";
import { Link } from "wouter";
import { api, reply } from "../api/client";
import type { Job } from "../api/types";
import { amend, useParameter } from "../ui/address";
import { useDialog } from "../ui/Dialog";
import { Field, SearchBox, Select } from "../ui/Field";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { STATES, Status } from "../ui/Status";
import { type Columns, Older, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { JobActions } from "./JobActions";
import { JobDuration, JobLink } from "./JobParts";
import { stateOf, TYPES } from "./job";

const STATUSES = ["pending", "running", "successful", "failed", "error", "canceled"] as const;

const COLUMNS: Columns<Job> = {
  Job: (job) => (
    <Link href={`/jobs/${job.id}`} className="name">
      <span className="quiet figure">#{job.id}</span> {job.name}
    </Link>
  ),
  Status: (job) => <Status state={stateOf(job)} />,
  Type: (job) => (
    <>
      {TYPES[job.type]}{" "}
      <span className="quiet">
        <JobLink id={job.relaunch_of}>relaunch of</JobLink> <JobLink id={job.parent_id}>in</JobLink>
      </span>
    </>
  ),
  "Launched by": (job) => (job.launch_type === "scheduled" ? `${job.username} (scheduled)` : job.username),
  Started: (job) => <Time at={job.started ?? job.created} />,
  Duration: (job) => <JobDuration job={job} />,
};

export function JobList() {
  const [search, status, type] = [useParameter("search"), useParameter("status"), useParameter("type")];
  const [user, children] = [useParameter("user"), useParameter("children")];
  const filter = {
    search: search || undefined,
    status: STATUSES.filter((each) => each === status),
    type: (type || undefined) as Job["type"] | undefined,
    username: user || undefined,
    children: !!children,
  };
  const query = useInfiniteQuery({
    queryKey: ["jobs", filter],
    queryFn: ({ pageParam: before }) => reply(api.GET("/api/v1/jobs", { params: { query: { ...filter, before } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page.next,
    select: ({ pages }) => pages.flatMap((page) => page.jobs),
    placeholderData: keepPreviousData,
    meta: { live: true },
  });
  // The list holds the dialog, since its row can leave the list while it is open.
  const { dialog, ...dialogs } = useDialog();
  return (
    <Page title="Jobs">
      <div className="row">
        <SearchBox label="Search jobs" value={search} onChange={(search) => amend({ search })} />
        <Select
          label="Status"
          value={status}
          options={[["", "Any status"], ...STATUSES.map((each): [string, string] => [each, STATES[each].label])]}
          onChange={(status) => amend({ status })}
        />
        <Select
          label="Type"
          value={type}
          options={[["", "Any type"], ...Object.entries(TYPES)]}
          onChange={(type) => amend({ type })}
        />
        <SearchBox label="Launched by" value={user} onChange={(user) => amend({ user })} />
        <Field
          name="children"
          label="Include the jobs of nodes"
          type="checkbox"
          value={children}
          onChange={(children) => amend({ children })}
        />
      </div>
      <Loaded query={query}>
        {(jobs) =>
          jobs.length ? (
            <Table
              label="Jobs"
              rows={jobs}
              columns={COLUMNS}
              rowKey={(job) => job.id}
              actions={(job) => <JobActions job={job} {...dialogs} />}
            />
          ) : (
            <Empty Icon={ListChecks} title={search || status || type || user ? "No job matches" : "No jobs yet"}>
              <Link href="/launch">Launch a workflow</Link>
            </Empty>
          )
        }
      </Loaded>
      <Older query={query} />
      {dialog}
    </Page>
  );
}
