import { Plus } from "lucide-react";
import type { Node, Schemas, Trigger } from "../api/types";
import type { Look } from "../graph/Card";
import { Graph } from "../graph/LazyGraph";
import { TRIGGERS, titleOf } from "../graph/names";
import { useDialog } from "../ui/Dialog";
import { Menu } from "../ui/Menu";
import { announceFailure } from "../ui/Notices";
import { LinkDialog } from "./Links";
import { NodeDialog } from "./NodeDialog";
import type { OpenFile } from "./useDraft";
import type { Edge } from "./workflow/links";
import { readNode } from "./workflow/nodes";

type Props = { file: OpenFile; workflow: Schemas["DraftWorkflow"]; onLine: (line: number) => void };

export function Visual({ file, workflow, onLine }: Props) {
  const { dialog, open } = useDialog();
  const problems = (file.check.data?.problems ?? []).filter((problem) => problem.workflow === workflow.name);

  function add(incoming: Edge[]) {
    const form = { values: { kind: "job_template" }, incoming, outgoing: [] };
    open((close) => <NodeDialog file={file} workflow={workflow} initial={form} onClose={close} />);
  }
  function edit({ identifier, line }: Schemas["DraftNode"]) {
    try {
      const form = readNode({ text: file.text, workflow: workflow.name }, identifier);
      open((close) => (
        <NodeDialog file={file} workflow={workflow} initial={form} onShow={() => onLine(line)} onClose={close} />
      ));
    } catch (error) {
      announceFailure(error as Error);
    }
  }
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
      <p className="hint">Click START to add a root node, + to add a child, and a node or a link to change it.</p>
      {dialog}
    </>
  );
}
