import "../styles/designer.css";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown, Lock, Plus, Workflow } from "lucide-react";
import { Redirect } from "wouter";
import { api, byName, reply } from "../api/client";
import { useUser } from "../api/session";
import type { Schemas } from "../api/types";
import { useTemplates } from "../launch/Templates";
import { amend, go, hereWith, useParameter } from "../ui/address";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { type FieldSpec, FormDialog, optionsOf, Select, type Values } from "../ui/Field";
import { count } from "../ui/format";
import { Menu } from "../ui/Menu";
import { announce, Empty, Loaded } from "../ui/Notices";
import { useTitle } from "../ui/Page";
import { drafts, keepDraft, keyOf } from "./drafts";
import { FileEditor } from "./FileEditor";
import { FileTree } from "./FileTree";
import { STARTERS } from "./starters";

type Starter = keyof typeof STARTERS;

export default function Designer() {
  const label = useParameter("find");
  if (!useUser().isDesigner) return <Empty Icon={Lock} title="The designer needs the role designer" />;
  if (!label) return <Workbench />;
  // The server labels a repository's file as `repository:/path`.
  const [, repository, file] = /^(?:(.*?):\/)?(.*)$/s.exec(label) ?? [];
  return <Redirect to={hereWith({ find: null, repository, file })} replace />;
}

function Workbench() {
  const [path, repository, starter] = [
    useParameter("file"),
    useParameter("repository") || undefined,
    useParameter("new"),
  ];
  const repositories =
    useQuery({ queryKey: ["repositories"], queryFn: () => reply(api.GET("/api/v1/repositories")) }).data ?? [];
  const files = useQuery({
    queryKey: ["files", repository],
    queryFn: () => reply(api.GET("/api/v1/files", { params: { query: { repository } } })),
  });
  const unsaved = Object.values(drafts.use()).flatMap((draft) => (draft.repository === repository ? draft.path : []));
  const current = repositories.find((each) => each.name === repository);
  useTitle(path || "Designer");
  return (
    <div className="designer">
      <aside aria-label="Files">
        <div className="row apart">
          <h1>Designer</h1>
          <Menu
            items={Object.keys(STARTERS).map((each) => ({ label: `New ${each}`, choose: () => amend({ new: each }) }))}
          >
            <Plus />
            New
            <ChevronDown />
          </Menu>
        </div>
        {repositories.length > 0 && (
          <Select
            label="Project or repository"
            value={repository ?? ""}
            options={[["", "Project folder"], ...optionsOf(repositories.map((each) => each.name))]}
            onChange={(repository) => go({ repository, file: null, workflow: null })}
          />
        )}
        <Loaded query={files}>
          {(paths) => (
            <FileTree paths={[...new Set([...paths, ...unsaved])]} {...{ unsaved, repository }} current={path} />
          )}
        </Loaded>
        {current && current.changes.length > 0 && <Unpushed repository={current} />}
      </aside>
      {path ? (
        <FileEditor key={keyOf({ path, repository })} place={{ path, repository }} />
      ) : (
        <Empty Icon={Workflow} title="Open a file, or draw a new workflow">
          <Button Icon={Plus} className="primary" onClick={() => amend({ new: "workflow" })}>
            New workflow
          </Button>
        </Empty>
      )}
      {Object.hasOwn(STARTERS, starter) && (
        <NewFile starter={starter as Starter} repository={repository} taken={[...(files.data ?? []), ...unsaved]} />
      )}
    </div>
  );
}

function NewFile({ starter, repository, taken }: { starter: Starter; repository?: string; taken: string[] }) {
  const { pathFor, textFor } = STARTERS[starter];
  const workflows = (useTemplates().data ?? []).flatMap((each) => (each.kind === "workflow" ? each.name : []));
  function fields({ name = "" }: Values): FieldSpec[] {
    if (starter === "file") return [{ name: "path", label: "File", placeholder: "playbooks/site.yml", required: true }];
    return [
      { name: "name", label: "Name", required: true },
      ...(starter === "form"
        ? [{ name: "workflow", label: "Workflow", suggestions: [...new Set(workflows)], required: true }]
        : []),
      { name: "path", label: "File", placeholder: pathFor(name || starter) },
    ];
  }
  function create({ name = "", workflow = "", path: given }: Values) {
    const path = given?.trim() || pathFor(name);
    if (taken.includes(path)) throw new Error(`${path} already exists. Choose another file.`);
    keepDraft({ path, repository, text: textFor(name, workflow), version: null });
    amend({ new: null });
    go({ file: path, workflow: null, tab: null });
  }
  return (
    <FormDialog
      title={`New ${starter}`}
      action="Create"
      fields={fields}
      run={create}
      onClose={() => amend({ new: null })}
    />
  );
}

function Unpushed({ repository: { name, changes } }: { repository: Schemas["Repository"] }) {
  const { dialog, open, confirm } = useDialog();
  async function push({ message = "" }: Values) {
    const { commit } = await reply(
      api.POST("/api/v1/repositories/{name}/push", { ...byName(name), body: { message } }),
    );
    announce(`Pushed ${commit.slice(0, 10)}.`);
  }
  async function discard() {
    await api.POST("/api/v1/repositories/{name}/discard", byName(name));
    go({ file: null });
  }
  const message = { name: "message", label: "Commit message", help: changes.join(", "), required: true };
  return (
    <div className="stack">
      <p className="quiet">{count(changes.length, "saved file")} not pushed. Jobs use only what is pushed.</p>
      <div className="row">
        <Button
          className="primary"
          onClick={() =>
            open((close) => (
              <FormDialog title={`Push to ${name}`} action="Push" fields={[message]} run={push} onClose={close} />
            ))
          }
        >
          Push
        </Button>
        <Button onClick={() => confirm("Discard what is not pushed?", changes.join(", "), "Discard", discard)}>
          Discard
        </Button>
      </div>
      {dialog}
    </div>
  );
}
