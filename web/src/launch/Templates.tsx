import { useQuery } from "@tanstack/react-query";
import { ClipboardList, Rocket, SearchX, Workflow } from "lucide-react";
import { Link } from "wouter";
import { api, reply } from "../api/client";
import { useUser } from "../api/session";
import type { Schemas } from "../api/types";
import { amend, useParameter } from "../ui/address";
import { SearchBox } from "../ui/Field";
import { count, matches } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";

type Template = Schemas["Template"];

const KINDS = { form: { title: "Forms", Icon: ClipboardList }, workflow: { title: "Workflows", Icon: Workflow } };

export const useTemplates = () =>
  useQuery({ queryKey: ["templates"], queryFn: () => reply(api.GET("/api/v1/templates")) });

export function Templates() {
  const search = useParameter("search");
  return (
    <Page
      title="Launch"
      tools={<SearchBox label="Search forms and workflows" value={search} onChange={(search) => amend({ search })} />}
    >
      <Loaded query={useTemplates()}>
        {(templates) => {
          const found = templates.filter((each) => matches(search, each.name, each.description, each.file));
          if (!templates.length) return <Welcome />;
          if (!found.length) return <Empty Icon={SearchX} title="No form or workflow matches" />;
          return Object.entries(KINDS).map(([kind, { title }]) => (
            <Group key={kind} title={title} templates={found.filter((each) => each.kind === kind)} />
          ));
        }}
      </Loaded>
    </Page>
  );
}

function Group({ title, templates }: { title: string; templates: Template[] }) {
  if (!templates.length) return null;
  return (
    <section className="stack">
      <h2 className="label">{title}</h2>
      <ul className="tiles">
        {templates
          .toSorted((one, other) => one.name.localeCompare(other.name))
          .map((template) => (
            <Tile key={`${template.id} ${template.file}`} {...template} />
          ))}
      </ul>
    </section>
  );
}

function Tile({ id, kind, name, description, file, node_count, error_count }: Template) {
  const { Icon } = KINDS[kind];
  return (
    <li className="card tile">
      <Icon />
      <div className="grow">
        <Link href={`/launch/${id}`}>{name || "Without a name"}</Link>
        <p>{description}</p>
        <p className="quiet small">
          {count(node_count, "node")} · {file}{" "}
          {error_count > 0 && <span className="tag red">{count(error_count, "error")}</span>}
        </p>
      </div>
    </li>
  );
}

function Welcome() {
  if (!useUser().isDesigner) {
    return (
      <Empty Icon={Rocket} title="Nothing for you to launch yet">
        <p>A form or workflow shows here when its roles name one of yours. Ask an admin for a role.</p>
      </Empty>
    );
  }
  return (
    <Empty Icon={Rocket} title="Start with your first workflow">
      <ol>
        <li>Put your playbooks in the folder where the server runs.</li>
        <li>
          Draw a workflow in the designer, or put the file from <code>awx export</code> in <code>workflows/</code>.
        </li>
        <li>Come back here to launch it.</li>
      </ol>
      <Link href="/designer?new=workflow" className="button primary">
        Create a workflow
      </Link>
    </Empty>
  );
}
