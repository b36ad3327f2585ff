import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Link, Node, Schemas, Trigger } from "../api/types";
import { TRIGGERS, testOf, titleIn } from "../graph/names";
import { Button, IconButton } from "../ui/Button";
import { ActionDialog } from "../ui/Dialog";
import { Choices, type FieldSpec, Fields, Select, type Values } from "../ui/Field";
import { announceFailure } from "../ui/Notices";
import type { OpenFile } from "./useDraft";
import type { Edge } from "./workflow/links";
import { changeLink } from "./workflow/nodes";

const WORDS = {
  source: { title: "Incoming links", other: "Parent", none: "None: it starts at launch." },
  target: { title: "Outgoing links", other: "Child", none: "None." },
};

/** `end` is the end of each link at which the other node is. */
export function LinkRows(props: {
  end: keyof typeof WORDS;
  edges: Edge[];
  nodes: Node[];
  onChange: (edges: Edge[]) => void;
}) {
  const { end, edges, nodes, onChange } = props;
  const { title, other, none } = WORDS[end];
  const free = nodes.findLast((node) => !edges.some((edge) => edge[end] === node.identifier)) ?? nodes[0];
  const names = [...new Set([...nodes.map((node) => node.identifier), ...edges.map((edge) => edge[end])])];
  const options = names.map((name): [string, string] => [name, titleIn(nodes, name)]);
  const add = () =>
    onChange([...edges, { source: "", target: "", [end]: free?.identifier, trigger: "success", condition: null }]);
  return (
    <fieldset className="link-rows">
      <legend>{title}</legend>
      {edges.map((edge, index) => (
        <div key={index} className="row">
          <Select
            label={other}
            value={edge[end]}
            options={options}
            onChange={(name) => onChange(edges.with(index, { ...edge, [end]: name }))}
          />
          <Select
            label="Kind"
            value={edge.trigger}
            options={Object.entries(TRIGGERS)}
            onChange={(trigger) => onChange(edges.with(index, { ...edge, trigger: trigger as Trigger }))}
          />
          {edge.condition && <span className="tag">if {testOf(edge)}</span>}
          <IconButton
            Icon={Trash2}
            label={`Remove the link with ${titleIn(nodes, edge[end])}`}
            onClick={() => onChange(edges.toSpliced(index, 1))}
          />
        </div>
      ))}
      <div className="row">
        {free && (
          <Button Icon={Plus} onClick={add}>
            Add {other.toLowerCase()}
          </Button>
        )}
        {!edges.length && <span className="quiet">{none}</span>}
      </div>
    </fieldset>
  );
}

const ARTIFACT: FieldSpec = { name: "key", label: "Only if this artifact", placeholder: "No condition" };
const TEST: FieldSpec[] = [
  {
    name: "negated",
    label: "Operator",
    options: [
      ["", "equals"],
      ["true", "does not equal"],
    ],
  },
  { name: "expected", label: "Expected value" },
];

export function LinkDialog(props: {
  file: OpenFile;
  workflow: Schemas["DraftWorkflow"];
  edge: Edge;
  onClose: () => void;
}) {
  const { file, workflow, edge, onClose } = props;
  const [trigger, setTrigger] = useState<string[]>([edge.trigger]);
  const [test, setTest] = useState<Values>(
    edge.condition ? { ...edge.condition, negated: edge.condition.negated ? "true" : "" } : {},
  );
  const condition = test.key ? { key: test.key, expected: test.expected ?? "", negated: !!test.negated } : null;
  const change = (link?: Link) =>
    file.apply((text) => changeLink({ text, workflow: workflow.name }, edge, link), !link);
  return (
    <ActionDialog
      title={`Link from ${titleIn(workflow.nodes, edge.source)} to ${titleIn(workflow.nodes, edge.target)}`}
      action="Apply"
      run={() => change({ target: edge.target, trigger: trigger[0] as Trigger, condition })}
      onClose={onClose}
      extra={
        <Button Icon={Trash2} onClick={() => change().then(onClose, announceFailure)}>
          Remove link
        </Button>
      }
    >
      <Choices name="trigger" label="Kind" options={Object.entries(TRIGGERS)} value={trigger} onChange={setTrigger} />
      <Fields fields={condition ? [ARTIFACT, ...TEST] : [ARTIFACT]} values={test} onChange={setTest} />
    </ActionDialog>
  );
}
