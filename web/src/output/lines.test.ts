import fc from "fast-check";
import { expect, test } from "vitest";
import { appended, linesWith, piecesOf, plain } from "./lines";

test("output gives the same lines however it was cut into reads", () => {
  const reads = fc.array(fc.string({ unit: fc.constantFrom(..."ab\n") }));
  fc.assert(
    fc.property(reads, (texts) => void expect(texts.reduce(appended, [""])).toEqual(texts.join("").split("\n"))),
    { seed: 8 },
  );
});

test("the pieces of a line are its text, and the marked ones are the matches", () => {
  const line = fc.array(fc.constantFrom("a", "B", ".", "<b>", "\x1b[0;31m", "\x1b[0m")).map((parts) => parts.join(""));
  const property = fc.property(line, (text) => {
    const pieces = piecesOf(text, "ab.");
    const marked = pieces.flatMap((piece) => (piece.found ? piece.text : [])).join("");
    expect(pieces.map((piece) => piece.text).join("")).toBe(plain(text));
    expect(marked).toBe("aB.".repeat(plain(text).split("aB.").length - 1));
    expect(linesWith([text], "ab.")).toEqual(marked ? [0] : []);
  });
  fc.assert(property, { seed: 8, numRuns: 1000 });
});
