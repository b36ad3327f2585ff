/** Turns output with ANSI colours into pieces of text. Nothing here ever becomes HTML. */

import Anser from "anser";

// biome-ignore lint/suspicious/noControlCharactersInRegex: an escape sequence starts with one.
const ESCAPES = /\x1b\[[0-9;?]*[A-Za-z]/g;

export type Piece = { text: string; style: string; found: boolean };

/** The last item is the line that has not ended yet, and is most often empty. */
export function appended(lines: string[], text: string): string[] {
  return text ? lines.slice(0, -1).concat(((lines.at(-1) ?? "") + text).split("\n")) : lines;
}

export const plain = (line: string) => line.replace(ESCAPES, "");

const literally = (search: string, flags: string) => new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);

export function linesWith(lines: string[], search: string): number[] {
  const pattern = literally(search, "i");
  return search ? lines.flatMap((line, number) => (pattern.test(plain(line)) ? number : [])) : [];
}

/** Cuts a line wherever its colour changes or a match begins or ends. Ansible colours each line by itself. */
export function piecesOf(line: string, search: string): Piece[] {
  const spans = Anser.ansiToJson(line, { use_classes: true, remove_empty: true });
  const whole = spans.map((span) => span.content).join("");
  const edges = search
    ? [...whole.matchAll(literally(search, "gi"))].flatMap((hit) => [hit.index, hit.index + hit[0].length])
    : [];
  const pieces: Piece[] = [];
  let [at, passed] = [0, 0];
  for (const { content, fg, decorations } of spans) {
    const style = [
      fg?.replace("bright-", "").replace("ansi-black", "ansi-grey"),
      decorations.includes("bold") && "bold",
    ];
    for (const end = at + content.length; at < end; ) {
      while ((edges[passed] ?? Infinity) <= at) passed++;
      const next = Math.min(end, edges[passed] ?? end);
      pieces.push({ text: whole.slice(at, next), style: style.filter(Boolean).join(" "), found: passed % 2 === 1 });
      at = next;
    }
  }
  return pieces;
}
