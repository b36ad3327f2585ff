/** The editor works on text with plain line feeds and no byte order mark. A save puts back what the file had. */

const MARK = "\ufeff";

export function decode(stored: string): { text: string; encode: (text: string) => string } {
  const mark = stored.startsWith(MARK) ? MARK : "";
  // Where line ends are mixed, the carriage returns stay in the text as characters.
  const ending = stored.includes("\n") && !/(?<!\r)\n/.test(stored) ? "\r\n" : "\n";
  return {
    text: stored.slice(mark.length).replaceAll(ending, "\n"),
    encode: (text) => mark + text.replaceAll("\n", ending),
  };
}
