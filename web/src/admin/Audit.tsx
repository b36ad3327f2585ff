import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { api, reply } from "../api/client";
import type { Schemas } from "../api/types";
import { JobLink } from "../jobs/JobParts";
import { amend, useParameter } from "../ui/address";
import { SearchBox } from "../ui/Field";
import { Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { type Columns, Older, Table } from "../ui/Table";
import { Time } from "../ui/Time";

const PAGE = 100;

const COLUMNS: Columns<Schemas["AuditEntry"]> = {
  Time: (entry) => <Time at={entry.time} />,
  User: (entry) => entry.username,
  Action: (entry) => <span className="tag">{entry.action}</span>,
  Subject: (entry) => entry.subject,
  Job: (entry) => <JobLink id={entry.job} />,
  Detail: (entry) => entry.detail,
};

export function Audit() {
  const [user, action] = [useParameter("user"), useParameter("action")];
  const filter = { username: user || undefined, action: action || undefined, limit: PAGE };
  const query = useInfiniteQuery({
    queryKey: ["audit", filter],
    initialPageParam: undefined as number | undefined,
    queryFn: ({ pageParam }) =>
      reply(api.GET("/api/v1/audit", { params: { query: { ...filter, before: pageParam } } })),
    getNextPageParam: (entries) => entries[PAGE - 1]?.id,
    placeholderData: keepPreviousData,
  });
  const filters = (
    <>
      <SearchBox label="Username" value={user} onChange={(user) => amend({ user })} />
      <SearchBox label="Action" value={action} onChange={(action) => amend({ action })} />
    </>
  );
  return (
    <Page title="Audit log" about="Who launched, approved, canceled, relaunched and edited what." tools={filters}>
      <Loaded query={query}>
        {({ pages }) => <Table label="Audit log" rows={pages.flat()} columns={COLUMNS} rowKey={(entry) => entry.id} />}
      </Loaded>
      <Older query={query} />
    </Page>
  );
}
