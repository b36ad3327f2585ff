/** Adds a node in three steps, or edits one with the same three parts on one sheet. */

import { useQuery } from "@tanstack/react-query";
import { Code, Trash2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, reply } from "../api/client";
import type { Schemas } from "../api/types";
import { KINDS } from "../graph/names";
import { Button } from "../ui/Button";
import { ActionDialog } from "../ui/Dialog";
import { type FieldSpec, Fields, type Values } from "../ui/Field";
import { announceFailure } from "../ui/Notices";
import { LinkRows } from "./Links";
import { slug } from "./starters";
import type { OpenFile } from "./useDraft";
import { CONVERGE_FIELD, fieldsFor } from "./workflow/fields";
import { type NodeForm, removeNode, saveNode } from "./workflow/nodes";

const STEPS = ["What it runs and where", "How it runs", "What it follows"];

type Props = {
  file: OpenFile;
  workflow: Schemas["DraftWorkflow"];
  initial: NodeForm;
  onShow?: () => void;
  onClose: () => void;
};

export function NodeDialog({ file, workflow, initial, onShow, onClose }: Props) {
  const before = initial.values.identifier;
  const isNew = before === undefined;
  const [form, setForm] = useState(initial);
  const [step, setStep] = useState(0);
  const { values } = form;
  const others = workflow.nodes.filter((node) => node.identifier !== before);
  const suggested = freeName(
    values.target ?? "",
    others.map((node) => node.identifier),
  );
  const { what, how } = useFields(values, file.place.repository, isNew ? suggested : undefined);
  const sheet = useRef<HTMLDivElement>(null);
  useEffect(() => void (step && sheet.current?.querySelector<HTMLElement>("input, select, button")?.focus()), [step]);

  const place = (text: string) => ({ text, workflow: workflow.name });
  const isLast = !isNew || step === STEPS.length - 1;
  async function submit() {
    if (!isLast) {
      setStep(step + 1);
      return "stay";
    }
    const named = { ...form, values: { ...values, identifier: values.identifier || suggested } };
    await file.apply((text) => saveNode(place(text), before, named));
  }
  function show() {
    if (form !== initial && !window.confirm("Discard what you have entered?")) return;
    onClose();
    onShow?.();
  }
  const remove = () => file.apply((text) => removeNode(place(text), before ?? ""), true).then(onClose, announceFailure);

  const fields = (list: FieldSpec[], error: Error | null) => (
    <div className="columns">
      <Fields fields={list} values={values} onChange={(values) => setForm({ ...form, values })} error={error} />
    </div>
  );
  const parts = (error: Error | null) => [
    fields(what, error),
    fields(how, error),
    <div key="links" className="stack">
      <LinkRows
        end="source"
        edges={form.incoming}
        nodes={others}
        onChange={(incoming) => setForm({ ...form, incoming })}
      />
      {fields([CONVERGE_FIELD], error)}
      {!isNew && (
        <LinkRows
          end="target"
          edges={form.outgoing}
          nodes={others}
          onChange={(outgoing) => setForm({ ...form, outgoing })}
        />
      )}
    </div>,
  ];
  const extra = isNew ? (
    step > 0 && <Button onClick={() => setStep(step - 1)}>Back</Button>
  ) : (
    <>
      <Button Icon={Trash2} onClick={remove}>
        Remove node
      </Button>
      <Button Icon={Code} onClick={show}>
        Show in YAML
      </Button>
    </>
  );
  return (
    <ActionDialog
      title={isNew ? "Add a node" : `Node ${before}`}
      size="wide"
      edited={form !== initial}
      action={isNew ? (isLast ? "Add node" : "Next") : "Apply"}
      run={submit}
      extra={extra}
      onClose={onClose}
    >
      {(error) =>
        isNew ? (
          <>
            <ol className="steps">
              {STEPS.map((title, index) => (
                <li key={title} aria-current={index === step ? "step" : undefined}>
                  {title}
                </li>
              ))}
            </ol>
            <div ref={sheet}>{parts(error)[step]}</div>
          </>
        ) : (
          [0, 2, 1].map((index) => (
            <section key={index} className="stack">
              <h3 className="label">{index === 2 ? "Links" : STEPS[index]}</h3>
              {parts(error)[index]}
            </section>
          ))
        )
      }
    </ActionDialog>
  );
}

function freeName(target: string, taken: string[]): string {
  const stem = slug(target.replace(/^.*\//, "").replace(/\.ya?ml$/, "")) || "node";
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

/** The fields for this kind of node, with what the project offers for each. */
function useFields(
  { kind = "", playbook_repository }: Values,
  home: string | undefined,
  suggested: string | undefined,
) {
  const choicesIn = (repository?: string) => ({
    queryKey: ["choices", repository],
    queryFn: () => reply(api.GET("/api/v1/choices", { params: { query: { repository } } })),
  });
  const choices = useQuery(choicesIn()).data;
  const repository = choices?.repositories.includes(playbook_repository ?? "") ? playbook_repository : home;
  const playbooks = [...(choices?.job_templates ?? []), ...(useQuery(choicesIn(repository)).data?.playbooks ?? [])];
  const targets: Record<string, Partial<FieldSpec>> = {
    job_template: { label: "Playbook or job template", suggestions: playbooks },
    workflow_job_template: { label: "Workflow", suggestions: choices?.workflows },
    workflow_approval: { label: "Title" },
    project: { label: "Repository", suggestions: choices?.repositories },
    inventory_source: { label: "Inventory source", suggestions: choices?.inventory_sources },
  };
  const offered: Record<string, string[] | undefined> = {
    inventory: choices?.inventories,
    playbook_repository: choices?.repositories,
    runner: choices?.runners,
    credentials: choices?.credentials,
  };
  const offer = (field: FieldSpec) => ({ ...field, suggestions: offered[field.name] });
  const { where, how } = fieldsFor(kind);
  const kinds = Object.entries(KINDS).filter(([each]) => each in targets || each === kind);
  const what: FieldSpec[] = [
    { name: "kind", label: "Type", options: [...kinds, ["", "Found by its name"]] },
    { name: "target", label: "Target", suggestions: playbooks, required: !!suggested, ...targets[kind] },
    { name: "identifier", label: "Identifier", placeholder: suggested, required: !suggested },
    ...where.map(offer),
  ];
  return { what, how: how.map(offer) };
}
