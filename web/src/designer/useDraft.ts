import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, queries, reply } from "../api/client";
import { isFinal } from "../api/refusal";
import type { Problem, Schemas } from "../api/types";
import { announce } from "../ui/Notices";
import { drafts, dropDraft, type FilePlace, keepDraft, keyOf } from "./drafts";
import { createEditor, markProblems, setText } from "./editor";
import { decode } from "./text/encoding";

const TYPING_MS = 250;

export type Stored = { text: string; version: string | null };

/** A draft is opened even if its file is not there, or no longer. */
export const readFile = (place: FilePlace): Promise<Stored> =>
  reply(api.GET("/api/v1/file", { params: { query: place } })).catch((error) => {
    if (isFinal(error) && drafts.get()[keyOf(place)]) return { text: "", version: null };
    throw error;
  });

const checkOf = (place: FilePlace, text: string) => ({
  queryKey: ["check", place, text],
  queryFn: async (): Promise<Schemas["Check"]> =>
    /\.(ya?ml|json)$/.test(place.path)
      ? reply(api.POST("/api/v1/drafts/check", { body: { ...place, text } }))
      : { workflows: [], problems: [] },
  staleTime: 2000,
  gcTime: 2000,
});

/** An open file: its editor, what the server finds in its text, and saving. */
export function useDraft(place: FilePlace, opened: Stored) {
  // `version` is what the text was based on, which for a draft from earlier may be older than the file.
  const [base, setBase] = useState(() => ({
    ...decode(opened.text),
    version: opened.version && (drafts.get()[keyOf(place)] ?? opened).version,
  }));
  const [editor] = useState(() =>
    createEditor(drafts.get()[keyOf(place)]?.text ?? base.text, (state) => setState(state)),
  );
  const [state, setState] = useState(editor.state);
  const text = state.sliceDoc();
  const isUnsaved = text !== base.text || base.version === null;
  const { path, repository } = place;
  useEffect(() => () => editor.destroy(), [editor]);
  useEffect(() => {
    if (isUnsaved) keepDraft({ path, repository, text, version: base.version });
    else dropDraft({ path, repository });
  }, [path, repository, text, isUnsaved, base.version]);

  const [checked, setChecked] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setChecked(text), editor.hasFocus ? TYPING_MS : 0);
    return () => clearTimeout(timer);
  }, [text, editor]);
  const check = useQuery({ ...checkOf(place, checked), placeholderData: keepPreviousData });
  useEffect(() => markProblems(editor, check.data?.problems ?? []), [editor, check.data]);

  const saving = useMutation({
    async mutationFn() {
      const sent = editor.state.sliceDoc();
      const { version } = await reply(
        api.PUT("/api/v1/file", { body: { ...place, text: base.encode(sent), version: base.version } }),
      );
      setBase({ ...base, text: sent, version });
      if (editor.state.sliceDoc() === sent) dropDraft(place);
      announce(`Saved ${path}.`);
    },
  });

  async function reload() {
    const stored = await readFile(place);
    const fresh = decode(stored.text);
    setBase({ ...fresh, version: stored.version });
    if (stored.version) setText(editor, fresh.text);
    saving.reset();
  }

  /** Makes a visual edit. Unless it only removes, it is refused if the server finds an error that was not there. */
  async function apply(edit: (text: string) => string, onlyRemoves = false) {
    const before = editor.state.sliceDoc();
    const after = edit(before);
    if (!onlyRemoves) {
      const [old, now] = await Promise.all([before, after].map((each) => queries.fetchQuery(checkOf(place, each))));
      const added = newErrors(old?.problems ?? [], now?.problems ?? []);
      if (added.length) throw new Error(added.map((problem) => problem.message).join("\n"));
      if (editor.state.sliceDoc() !== before) throw new Error("The text changed meanwhile. Try again.");
    }
    setText(editor, after);
  }

  return { place, editor, state, text, checked, check, isUnsaved, version: base.version, saving, reload, apply };
}

export type OpenFile = ReturnType<typeof useDraft>;

/** An old error is still the same one after its lines have moved. */
function newErrors(before: Problem[], after: Problem[]): Problem[] {
  const gist = (problem: Problem) => problem.message.replace(/line \d+/g, "");
  const known = new Set(before.map(gist));
  return after.filter((problem) => problem.severity === "error" && !known.has(gist(problem)));
}
