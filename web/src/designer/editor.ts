/** CodeMirror holds the text and its one history, for typed and visual edits alike. */

import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import type { Problem } from "../api/types";

export const createEditor = (doc: string, onChange: (state: EditorState) => void) =>
  new EditorView({
    doc,
    extensions: [
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((text) => text.replaceAll("\r\n", "\n")),
      EditorView.contentAttributes.of({ "aria-label": "YAML", tabindex: "0" }),
      EditorView.updateListener.of((update) => update.docChanged && onChange(update.state)),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, indentWithTab]),
      [history(), yaml(), syntaxHighlighting(classHighlighter), bracketMatching()],
      [lineNumbers(), lintGutter(), highlightActiveLine(), highlightSpecialChars()],
    ],
  });

/** One step of the history. Only the part that differs is replaced, so the cursor stays where it was. */
export function setText(view: EditorView, text: string) {
  const old = view.state.sliceDoc();
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const changes = { from: head, to: old.length - tail, insert: text.slice(head, text.length - tail) };
  view.dispatch({ changes, annotations: isolateHistory.of("full") });
}

const lineOf = ({ state: { doc } }: EditorView, number: number) => doc.line(Math.max(1, Math.min(number, doc.lines)));

export function goToLine(view: EditorView, number: number) {
  const { from } = lineOf(view, number);
  view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
  view.focus();
}

export function markProblems(view: EditorView, problems: Problem[]) {
  const marks = problems.map(({ line, severity, message }) => {
    const { from, to, text } = lineOf(view, line);
    return { from: from + Math.max(0, text.search(/\S/)), to, severity, message };
  });
  view.dispatch(setDiagnostics(view.state, marks));
}
