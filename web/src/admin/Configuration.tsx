/** The sections of onward.yml. */

import type { ReactNode } from "react";
import { api, byName, reply } from "../api/client";
import type { Schemas } from "../api/types";
import { JobLink } from "../jobs/JobParts";
import { openLaunched } from "../jobs/job";
import { EXTRA_VARS, LAUNCH_SETTINGS } from "../launch/settings";
import { useTemplates } from "../launch/Templates";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import type { Values } from "../ui/Field";
import { capital, count } from "../ui/format";
import type { Columns } from "../ui/Table";
import { Time } from "../ui/Time";
import { Action, Collection, Tags, useList } from "./Collection";
import { listCredentials } from "./Credentials";
import { asSettings, asValues, type Setting } from "./values";

type Rows = {
  inventories: Schemas["Inventory"];
  repositories: Schemas["Repository"];
  runners: Schemas["Runner"];
  schedules: Schemas["Schedule"];
  webhooks: Schemas["Webhook"];
};

type Props<Name extends keyof Rows> = {
  section: Name;
  noun: string;
  about: string;
  fields: Setting[];
  initial?: Values;
  columns: Columns<Rows[Name]>;
  actions?: (row: Rows[Name]) => ReactNode;
};

function Section<Name extends keyof Rows>({ section, about, fields, ...rest }: Props<Name>) {
  const path: keyof Rows = section;
  return (
    <Collection<Rows[Name]>
      {...rest}
      title={capital(section)}
      about={`${about} Kept in onward.yml.`}
      list={() => reply<unknown>(api.GET(`/api/v1/${path}`)) as Promise<Rows[Name][]>}
      nameOf={(row) => row.name}
      fields={() => fields}
      valuesOf={(row) => asValues(row.settings)}
      save={(name, values) =>
        api.PUT(`/api/v1/${path}/{name}`, {
          ...byName(name),
          body: asSettings<Rows[keyof Rows]["settings"]>(fields, values),
        })
      }
      remove={(name) => api.DELETE(`/api/v1/${path}/{name}`, byName(name))}
    />
  );
}

function useCredentialField(kind: string): Setting {
  const credentials = useList("Credentials", listCredentials).data ?? [];
  return {
    name: "credential",
    label: "Credential",
    suggestions: credentials.filter((each) => each.kind === kind).map((each) => each.name),
  };
}

export const Inventories = () => (
  <Section
    section="inventories"
    noun="inventory"
    about="Names that workflows use for inventory files."
    fields={[{ name: "path", label: "Path", help: "From the top of the project folder.", required: true }]}
    columns={{ Path: ({ settings }) => <code>{settings.path}</code> }}
  />
);

async function pull(name: string) {
  const { commit } = await reply(api.POST("/api/v1/repositories/{name}/pull", byName(name)));
  return `"${name}" is at ${commit.slice(0, 10)}.`;
}

export const Repositories = () => (
  <Section
    section="repositories"
    noun="repository"
    about="Git repositories of playbooks and workflows."
    fields={[
      { name: "url", label: "URL", required: true },
      { name: "branch", label: "Branch", placeholder: "The default branch" },
      useCredentialField("git"),
      { name: "workflows", label: "Read workflows from it", type: "checkbox" },
    ]}
    columns={{
      URL: ({ settings }) => settings.url,
      Branch: ({ settings }) => settings.branch,
      Commit: ({ commit }) => <code>{commit?.slice(0, 10)}</code>,
      "Not pushed": ({ changes }) => changes.length > 0 && count(changes.length, "file"),
    }}
    actions={({ name }) => <Action run={() => pull(name)}>Pull</Action>}
  />
);

async function check(name: string) {
  const { username } = await reply(api.POST("/api/v1/runners/{name}/check", byName(name)));
  return `"${name}" answers, and knows Onward as ${username}.`;
}

export const Runners = () => (
  <Section
    section="runners"
    noun="runner"
    about="AWX, Ascender or AAP servers that a node can run on."
    initial={{ verify_tls: "true" }}
    fields={[
      { name: "url", label: "URL", required: true },
      { ...useCredentialField("awx"), required: true },
      { name: "api_prefix", label: "API prefix", placeholder: "/api/v2/", suggestions: ["/api/controller/v2/"] },
      { name: "ca_file", label: "CA file" },
      { name: "verify_tls", label: "Verify TLS", type: "checkbox" },
    ]}
    columns={{ URL: ({ settings }) => settings.url, Credential: ({ settings }) => settings.credential }}
    actions={({ name }) => <Action run={() => check(name)}>Test</Action>}
  />
);

export function Schedules() {
  const templates = useTemplates().data ?? [];
  const { dialog, confirm } = useDialog();
  const runNow = ({ name, settings }: Rows["schedules"]) =>
    confirm(
      `Run "${name}" now?`,
      `This launches ${settings.workflow}. The next time stays as it is.`,
      "Run now",
      async () => openLaunched(await reply(api.POST("/api/v1/schedules/{name}/run", byName(name)))),
    );
  return (
    <>
      <Section
        section="schedules"
        noun="schedule"
        about="Launches at set times."
        initial={{ enabled: "true", timezone: "UTC" }}
        fields={[
          {
            name: "workflow",
            label: "Workflow or form",
            required: true,
            suggestions: [...new Set(templates.map((each) => each.name))],
          },
          { name: "cron", label: "Cron", help: "Such as 30 2 * * mon-fri. Give this or a recurrence rule." },
          { name: "rrule", label: "Recurrence rule", help: "An iCalendar RRULE, as AWX writes it." },
          { name: "timezone", label: "Time zone", suggestions: Intl.supportedValuesOf("timeZone") },
          { name: "enabled", label: "Enabled", type: "checkbox" },
          {
            name: "catch_up",
            label: "Catch up (seconds)",
            type: "number",
            placeholder: "3600",
            help: "How late a time that passed while no server ran is still made up for.",
          },
          EXTRA_VARS,
          ...LAUNCH_SETTINGS,
        ]}
        columns={{
          Launches: ({ settings }) => settings.workflow,
          When: ({ settings }) => (
            <>
              <code>{settings.cron ?? settings.rrule}</code> <span className="quiet">{settings.timezone}</span>
            </>
          ),
          Next: ({ settings, due }) => (settings.enabled ? <Time at={due} /> : <span className="tag">Disabled</span>),
          Last: ({ last_due, last_job, last_problem }) => (
            <>
              <Time at={last_due} /> <JobLink id={last_job} /> <span className="complaint">{last_problem}</span>
            </>
          ),
        }}
        actions={(schedule) => <Button onClick={() => runNow(schedule)}>Run now</Button>}
      />
      {dialog}
    </>
  );
}

export function Webhooks() {
  const secret = useCredentialField("secret");
  return (
    <Section
      section="webhooks"
      noun="webhook"
      about="Addresses that are told when an approval waits or a job ends."
      fields={[
        { name: "url", label: "URL" },
        {
          ...secret,
          name: "url_credential",
          label: "URL credential",
          help: "Instead of the URL, if that is a secret.",
        },
        secret,
        { name: "events", label: "Events", list: true, help: "Any of: approval, successful, failed, error, canceled" },
        { name: "workflows", label: "Workflows", list: true, placeholder: "All", help: "Separated by commas." },
      ]}
      columns={{
        URL: ({ settings }) => settings.url ?? `In the credential ${settings.url_credential}`,
        Events: ({ settings }) => <Tags names={settings.events ?? []} />,
      }}
    />
  );
}
