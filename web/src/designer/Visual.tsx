import { Plus, Settings } from "lucide-react";
import type { ReactNode } from "react";
import type { Node, Schemas, Trigger } from "../api/types";
import type { Look } from "../graph/Card";
import { Graph } from "../graph/LazyGraph";
import { TRIGGERS, titleOf } from "../graph/names";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { FormDialog } from "../ui/Field";
import { Menu } from "../ui/Menu";
import { announceFailure } from "../ui/Notices";
import { LinkDialog } from "./Links";
import { NodeDialog } from "./NodeDialog";
import type { OpenFile } from "./useDraft";
import type { Place } from "./workflow/entries";
import type { Edge } from "./workflow/links";
import { readNode } from "./workflow/nodes";
import { readSettings, SETTINGS, saveSettings } from "./workflow/settings";

type Props = { file: OpenFile; workflow: Schemas["DraftWorkflow"]; onLine: (line: number) => void };

export function Visual({ file, workflow, onLine }: Props) {
  const { dialog, open } = useDialog();
  const problems = (file.check.data?.problems ?? []).filter((problem) => problem.workflow === workflow.name);

  function add(incoming: Edge[]) {
    const form = { values: { kind: "job_template" }, incoming, outgoing: [] };
    open((close) => <NodeDialog file={file} workflow={workflow} initial={form} onClose={close} />);
  }
  const place = (text: string) => ({ text, workflow: workflow.name });
  /** The text can be broken already while the graph still shows its last check. */
  function openWith<T>(read: (place: Place) => T, make: (initial: T, close: () => void) => ReactNode) {
    try {
      const initial = read(place(file.text));
      open((close) => make(initial, close));
    } catch (error) {
      announceFailure(error as Error);
    }
  }
  const edit = ({ identifier, line }: Schemas["DraftNode"]) =>
    openWith(
      (place) => readNode(place, identifier),
      (initial, close) => (
        <NodeDialog file={file} workflow={workflow} initial={initial} onShow={() => onLine(line)} onClose={close} />
      ),
    );
  const editSettings = () =>
    openWith(readSettings, (initial, close) => (
      <FormDialog
        title={`Settings of ${workflow.name}`}
        action="Apply"
        fields={SETTINGS}
        initial={initial}
        run={(values) => file.apply((text) => saveSettings(place(text), values))}
        onClose={close}
      />
    ));
  function look(node: Node): Look {
    const own = problems.filter((problem) => problem.node === node.identifier);
    const children = Object.entries(TRIGGERS).map(([trigger, label]) => ({
      label,
      choose: () => add([{ source: node.identifier, target: "", trigger: trigger as Trigger, condition: null }]),
    }));
    return {
      flag: (own.find((problem) => problem.severity === "error") ?? own[0])?.severity,
      tools: (
        <Menu className="icon" label={`Add a node after ${titleOf(node)}`} items={children}>
          <Plus />
        </Menu>
      ),
    };
  }
  return (
    <>
      <Graph
        nodes={workflow.nodes}
        look={look}
        onStart={() => add([])}
        onOpen={edit}
        onLink={({ from, link }) =>
          link &&
          open((close) => (
            <LinkDialog file={file} workflow={workflow} edge={{ ...link, source: from }} onClose={close} />
          ))
        }
      />
      <div className="hint row apart">
        Click START to add a root node, + to add a child, and a node or a link to change it.
        <Button Icon={Settings} onClick={editSettings}>
          Workflow settings
        </Button>
      </div>
      {dialog}
    </>
  );
}
