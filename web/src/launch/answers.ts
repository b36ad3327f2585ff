/** Which questions a form shows, and what it sends. The server checks the answers. */

import { invalidField } from "../api/refusal";
import type { Question } from "../api/types";
import { asData } from "../designer/text/data";
import { block } from "../designer/text/spelling";
import { isTrue } from "../ui/format";

/** What is in the inputs, by question. A choice is held as its label. */
export type Entered = Map<string, string[]>;

const CHOICES = ["radio", "enum", "multiplechoice", "multiselect"];

export const isChoice = (question: Question) => CHOICES.includes(question.type);

export const labelOf = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export function defaultOf({ type, multiple, default: value }: Question): string[] {
  if (value === null || value === undefined) return [];
  if (type === "checkbox") return value ? ["true"] : [];
  if (type === "yaml") return [block(asData(value), "")];
  return multiple && Array.isArray(value) ? value.map(labelOf) : [labelOf(value)];
}

export const entryFor = (question: Question, entered: Entered) => entered.get(question.name) ?? defaultOf(question);

/** A field that is itself hidden holds no value, so nothing depends on it being filled. */
export function shownQuestions(questions: Question[], entered: Entered): Question[] {
  function isShown(question: Question, below: string[]): boolean {
    const holds = ({ name, values }: Question["dependencies"][number]) => {
      const other = questions.find((each) => each.name === name);
      return !!other && !below.includes(name) && isShown(other, [...below, question.name]) && holdsOneOf(other, values);
    };
    const { dependencies } = question;
    return question.any_dependency && dependencies.length ? dependencies.some(holds) : dependencies.every(holds);
  }
  function holdsOneOf(question: Question, values: unknown[]): boolean {
    const held = entryFor(question, entered).filter(Boolean);
    if (question.type === "checkbox") return values.some((value) => isTrue(labelOf(value)) === held.length > 0);
    const same = (text: string, value: unknown) =>
      question.type === "number" ? Number(text) === Number(value) : text === labelOf(value);
    return (held.length || question.multiple ? held : defaultOf(question)).some((text) =>
      values.some((value) => same(text, value)),
    );
  }
  return questions.filter((question) => isShown(question, []));
}

export function answersOf(questions: Question[], entered: Entered): Record<string, unknown> {
  const answers = shownQuestions(questions, entered).map((each) => [each.name, answerTo(each, entered)]);
  return Object.fromEntries(answers.filter(([, answer]) => answer !== undefined));
}

function answerTo(question: Question, entered: Entered): unknown {
  const entry = entryFor(question, entered);
  const [text = ""] = entry;
  const hasDefault = defaultOf(question).length > 0;
  if (question.type === "checkbox") return !!text;
  // The server has the default exactly, and the page has only a rendering of it.
  if (!entered.has(question.name)) return undefined;
  if (isChoice(question)) {
    const chosen = question.choices.filter((choice) => entry.includes(labelOf(choice)));
    return question.multiple && (chosen.length || hasDefault) ? chosen : chosen[0];
  }
  if (question.type === "integer" || question.type === "float")
    return text.trim() ? numberIn(text, question) : undefined;
  return text || (hasDefault && !question.required && question.type !== "password" ? "" : undefined);
}

function numberIn(text: string, { name, type }: Question): number {
  const number = Number(text);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  throw invalidField(
    name,
    Number.isNaN(number) ? `must be ${type === "integer" ? "an integer" : "a number"}` : "is too large",
  );
}

/** Says a question's limits before they are broken. */
export function limitsOf({ min_length, max_length, min_value, max_value, type }: Question): string {
  if (type === "number" || type === "integer" || type === "float") return range(min_value, max_value, "");
  return range(min_length || null, max_length, " characters");
}

function range(lowest: number | null, highest: number | null, unit: string): string {
  if (lowest !== null && highest !== null) return `From ${lowest} to ${highest}${unit}.`;
  if (lowest !== null) return `At least ${lowest}${unit}.`;
  return highest === null ? "" : `At most ${highest}${unit}.`;
}
