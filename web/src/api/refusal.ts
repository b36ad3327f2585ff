import type { Schemas } from "./types";

/** Why something was not done. The status is 0 where the server gave no answer. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly fields: Schemas["FieldError"][] = [],
  ) {
    super(message);
  }
}

export const invalidField = (field: string, complaint: string) =>
  new Refusal(`"${field}" ${complaint}`, 400, [{ field, message: `"${field}" ${complaint}` }]);

/** The server names a field by its key, and a person knows it by its label. */
export function complaintAbout(error: Error | null, field: string, label: string): string | undefined {
  const found = error instanceof Refusal ? error.fields.filter((each) => each.field === field) : [];
  const sentences = found.map((each) => each.message.replace(` (${label})`, "").replace(`"${field}"`, () => label));
  return sentences.join(". ") || undefined;
}

/** What is left to say once these fields show their own complaints. */
export function besides(error: Error | null, names: string[]): Error | null {
  const placed = error instanceof Refusal ? error.fields.filter(({ field }) => names.includes(field)) : [];
  if (!error || !placed.length) return error;
  const rest = error.message.split("\n").filter((line) => !placed.some(({ message }) => message.includes(line)));
  return new Error(["Correct the marked fields.", ...rest].join("\n"));
}

export const isFinal = (error: Error | null) => error instanceof Refusal && error.status >= 400 && error.status < 500;
