/** Unsaved edits. They outlive a change of page, a reload and a new sign-in, and the browser asks before a tab closes. */

import { store } from "../ui/store";

const KEY = "onward.drafts";

export type FilePlace = { path: string; repository?: string };
/** `version` is that of the file that the edits were made on, or null for a new file. */
export type Draft = FilePlace & { text: string; version: string | null };

export const drafts = store<Record<string, Draft>>(JSON.parse(sessionStorage.getItem(KEY) ?? "{}"));

export const keyOf = ({ repository = "", path }: FilePlace) => `${repository}:/${path}`;

function keep(all: Record<string, Draft>) {
  drafts.set(all);
  try {
    sessionStorage.setItem(KEY, JSON.stringify(all));
  } catch {
    sessionStorage.removeItem(KEY); // They are too large for it, and an older copy must not come back.
  }
}

export const keepDraft = (draft: Draft) => keep({ ...drafts.get(), [keyOf(draft)]: draft });

export function dropDraft(place: FilePlace) {
  const { [keyOf(place)]: dropped, ...rest } = drafts.get();
  if (dropped) keep(rest);
}

export const forgetDrafts = () => keep({});

window.addEventListener("beforeunload", (event) => {
  if (Object.keys(drafts.get()).length) event.preventDefault();
});
