import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Rocket } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { api, byId, reply } from "../api/client";
import { besides } from "../api/refusal";
import { useUser } from "../api/session";
import type { Schemas } from "../api/types";
import { Graph } from "../graph/LazyGraph";
import { openLaunched } from "../jobs/job";
import { withQuery } from "../ui/address";
import { Button } from "../ui/Button";
import { Fields, type Values } from "../ui/Field";
import { Failure, Loaded, Notice } from "../ui/Notices";
import { Page } from "../ui/Page";

import { answersOf, type Entered, entryFor, shownQuestions } from "./answers";
import { QuestionField } from "./QuestionField";
import { EXTRA_VARS, LAUNCH_SETTINGS } from "./settings";

type Template = Schemas["TemplateDetail"];

export default function LaunchPage({ id }: { id: number }) {
  const { isDesigner } = useUser();
  const query = useQuery({
    queryKey: ["template", id],
    queryFn: () => reply(api.GET("/api/v1/templates/{id}", byId(id))),
  });
  return (
    <Loaded query={query}>
      {(template) => (
        <Page
          title={template.name}
          about={template.description}
          tools={
            isDesigner && (
              <Link
                className="button"
                href={withQuery("/designer", { find: template.file, workflow: template.workflow })}
              >
                <Pencil />
                Open in the designer
              </Link>
            )
          }
        >
          {template.problems.map(({ severity, file, line, node, message }, index) => (
            <Notice key={index} tone={severity === "error" ? "red" : "orange"}>
              {file}:{line}: {node && `node "${node}": `}
              {message}
            </Notice>
          ))}
          <div className="launch">
            <LaunchForm template={template} />
            <div className="card frame">
              <Graph nodes={template.nodes} />
            </div>
          </div>
        </Page>
      )}
    </Loaded>
  );
}

function LaunchForm({ template }: { template: Template }) {
  const { questions, asks, defaults } = template;
  const form = useRef<HTMLFormElement>(null);
  const [entered, setEntered] = useState<Entered>(new Map());
  const [settings, setSettings] = useState<Values>({});
  const launch = useMutation({
    async mutationFn() {
      // Few launches need the YAML parser, so it is not part of the page.
      const typed = settings.extra_vars ? (await import("../ui/variables")).readVariables(settings.extra_vars) : {};
      const extra_vars = { ...typed, ...answersOf(questions, entered) };
      return reply(
        api.POST("/api/v1/templates/{id}/launch", { ...byId(template.id), body: { ...settings, extra_vars } }),
      );
    },
    onSuccess: openLaunched,
  });
  useEffect(() => {
    if (launch.error) form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [launch.error]);

  const shown = shownQuestions(questions, entered);
  const asked = [...LAUNCH_SETTINGS, EXTRA_VARS]
    .filter(({ name }) => asks.some((each) => each === name))
    .map((field) => ({
      ...field,
      placeholder: defaults[field.name as keyof typeof defaults] ?? undefined,
      suggestions: field.name === "inventory" ? template.inventories : undefined,
    }));
  return (
    <form
      ref={form}
      className="card stack"
      aria-label="Launch"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        launch.mutate();
      }}
    >
      {shown.map((question) => (
        <QuestionField
          key={question.name}
          question={question}
          entry={entryFor(question, entered)}
          onChange={(entry) => setEntered(new Map(entered).set(question.name, entry))}
          error={launch.error}
        />
      ))}
      <Fields fields={asked} values={settings} onChange={setSettings} error={launch.error} />
      {questions.length + asked.length === 0 && <p className="quiet">This {template.kind} asks no questions.</p>}
      <Failure
        error={besides(
          launch.error,
          [...shown, ...asked].map((each) => each.name),
        )}
      />
      <Button type="submit" className="primary" Icon={Rocket} disabled={launch.isPending || template.error_count > 0}>
        Launch
      </Button>
    </form>
  );
}
