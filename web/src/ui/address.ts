/** What a view shows is kept in its address, so that every view has a link. */

import { useSearchParams } from "wouter";

type Changes = Record<string, string | number | null | undefined>;

export function withQuery(path: string, changes: Changes, query = new URLSearchParams()): string {
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === undefined || value === "") query.delete(name);
    else query.set(name, String(value));
  }
  return query.size ? `${path}?${query}` : path;
}

export const hereWith = (changes: Changes) =>
  withQuery(location.pathname, changes, new URLSearchParams(location.search));

export const go = (changes: Changes) => history.pushState(null, "", hereWith(changes));

/** For what changes at each key press, and should not fill the history. */
export const amend = (changes: Changes) => history.replaceState(null, "", hereWith(changes));

export const useParameter = (name: string) => useSearchParams()[0].get(name) ?? "";
