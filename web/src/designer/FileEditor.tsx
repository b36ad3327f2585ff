import { redo, redoDepth, undo, undoDepth } from "@codemirror/commands";
import { useQuery } from "@tanstack/react-query";
import { CircleAlert, Redo2, Save, Trash2, TriangleAlert, Undo2, Workflow } from "lucide-react";
import { useCallback, useEffect, useEffectEvent, useState } from "react";
import { flushSync } from "react-dom";
import { api } from "../api/client";
import { Refusal } from "../api/refusal";
import type { Problem } from "../api/types";
import { amend, go, useParameter } from "../ui/address";
import { Button, IconButton } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { optionsOf, Select } from "../ui/Field";
import { announceFailure, Empty, Failure, Loaded, Notice } from "../ui/Notices";
import { Tabs } from "../ui/Tabs";
import { dropDraft, type FilePlace } from "./drafts";
import { goToLine } from "./editor";
import { Preview } from "./Preview";
import { type OpenFile, readFile, type Stored, useDraft } from "./useDraft";
import { Visual } from "./Visual";

const TABS = { yaml: "YAML", visual: "Visual", preview: "Preview" };
const HOLDS_WORKFLOWS = /workflow_job_templates|controller_workflows/;

export function FileEditor({ place }: { place: FilePlace }) {
  const query = useQuery({
    queryKey: ["file", place],
    queryFn: () => readFile(place),
    staleTime: "static",
    gcTime: 0,
  });
  return (
    <div className="card panel">
      <Loaded query={query}>{(stored) => <Opened place={place} stored={stored} />}</Loaded>
    </div>
  );
}

function Opened({ place, stored }: { place: FilePlace; stored: Stored }) {
  const file = useDraft(place, stored);
  const { editor, check } = file;
  const [firstTab] = useState(HOLDS_WORKFLOWS.test(file.text) ? "visual" : "yaml");
  const [asked, chosen] = [useParameter("tab"), useParameter("workflow")];
  const tab = Object.hasOwn(TABS, asked) ? asked : firstTab;
  const workflows = check.data?.workflows ?? [];
  const workflow = workflows.find((each) => each.name === chosen) ?? workflows[0];
  const mount = useCallback((element: HTMLElement | null) => element?.prepend(editor.dom), [editor]);
  useShortcuts(file);

  function showLine(line: number) {
    setTimeout(() => {
      flushSync(() => go({ tab: "yaml" }));
      goToLine(editor, line);
    }); // After a closing dialog has given the focus back.
  }
  return (
    <>
      <div className="toolbar">
        <Tabs label="View" tabs={TABS} current={tab} onChange={(tab) => go({ tab })} />
        <h2 className="clipped">{place.path}</h2>
        {workflows.length > 1 && tab !== "yaml" && (
          <Select
            label="Workflow"
            value={workflow?.name ?? ""}
            options={optionsOf(workflows.map((each) => each.name))}
            onChange={(workflow) => amend({ workflow })}
          />
        )}
        <span className="grow" role="status">
          {file.isUnsaved && <span className="tag orange">Unsaved changes</span>}
        </span>
        <FileTools file={file} />
      </div>
      <SaveFailure file={file} />
      <Failure error={check.error} />
      {tab !== "yaml" && <Problems problems={check.data?.problems ?? []} onLine={showLine} />}
      {tab === "yaml" && (
        <div ref={mount} className="editor">
          <p className="hint">Tab indents. To leave the editor by keyboard, press Escape and then Tab.</p>
        </div>
      )}
      {tab === "yaml" && <Problems problems={check.data?.problems ?? []} onLine={showLine} />}
      {tab !== "yaml" && !workflow && check.data && (
        <Empty Icon={Workflow} title="No workflow to draw">
          <p>{whyNoWorkflow(file)}</p>
        </Empty>
      )}
      {tab === "visual" && workflow && <Visual file={file} workflow={workflow} onLine={showLine} />}
      {tab === "preview" && workflow && <Preview key={workflow.name} file={file} workflow={workflow.name} />}
    </>
  );
}

function whyNoWorkflow({ place, text, check }: OpenFile): string {
  if (check.data?.problems.some((problem) => problem.severity === "error"))
    return "Your text is kept. Correct it in the YAML tab.";
  if (place.repository && HOLDS_WORKFLOWS.test(text))
    return 'Turn on "Read workflows from it" for this repository, in Admin.';
  return "This file holds no workflow.";
}

function useShortcuts({ editor, saving }: OpenFile) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!(event.ctrlKey || event.metaKey) || event.defaultPrevented || document.querySelector("dialog")) return;
    const isTyping = (event.target as HTMLElement).matches("input, textarea, [contenteditable]");
    const history = isTyping ? {} : { z: () => (event.shiftKey ? redo : undo)(editor), y: () => redo(editor) };
    const actions: Partial<Record<string, () => unknown>> = {
      s: () => saving.isPending || saving.mutate(),
      ...history,
    };
    const action = actions[event.key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  });
  useEffect(() => {
    window.addEventListener("keydown", onKey);
    return () => window.removeEventListener("keydown", onKey);
  }, []);
}

function FileTools({ file: { place, editor, state, version, isUnsaved, saving, reload } }: { file: OpenFile }) {
  const { dialog, confirm } = useDialog();
  async function remove() {
    if (version) await api.DELETE("/api/v1/file", { params: { query: { ...place, version } } });
    go({ file: null });
    dropDraft(place);
  }
  return (
    <>
      {isUnsaved && (
        <Button
          onClick={() =>
            confirm(
              "Discard your edits?",
              `The unsaved edits of ${place.path} are dropped.`,
              "Discard",
              version ? reload : remove,
            )
          }
        >
          Discard edits
        </Button>
      )}
      <IconButton Icon={Undo2} label="Undo" disabled={!undoDepth(state)} onClick={() => undo(editor)} />
      <IconButton Icon={Redo2} label="Redo" disabled={!redoDepth(state)} onClick={() => redo(editor)} />
      <IconButton
        Icon={Trash2}
        label="Delete file"
        onClick={() => confirm(`Delete ${place.path}?`, "This cannot be undone.", "Delete", remove)}
      />
      <Button
        Icon={Save}
        className="primary"
        aria-busy={saving.isPending}
        onClick={() => saving.isPending || saving.mutate()}
      >
        Save
      </Button>
      {dialog}
    </>
  );
}

function SaveFailure({ file: { saving, reload } }: { file: OpenFile }) {
  if (!(saving.error instanceof Refusal && saving.error.status === 409)) return <Failure error={saving.error} />;
  return (
    <Notice tone="red">
      Not saved: {saving.error.message}. Your text is still here, and Undo brings it back after loading.{" "}
      <Button onClick={() => reload().catch(announceFailure)}>Load it from disk</Button>
    </Notice>
  );
}

function Problems({ problems, onLine }: { problems: Problem[]; onLine: (line: number) => void }) {
  if (!problems.length) return null;
  return (
    <ul className="problems" aria-label="Errors and warnings">
      {problems
        .toSorted((one, other) => one.severity.localeCompare(other.severity) || one.line - other.line)
        .map(({ severity, line, node, message }, index) => (
          <li key={index} className={severity === "error" ? "red" : "orange"}>
            <Button Icon={severity === "error" ? CircleAlert : TriangleAlert} onClick={() => onLine(line)}>
              <span>
                <strong>
                  {severity === "error" ? "Error" : "Warning"}, line {line}:
                </strong>{" "}
                {node && `node "${node}": `}
                {message}
              </span>
            </Button>
          </li>
        ))}
    </ul>
  );
}
