import type { Question } from "../api/types";
import { Choices, Field, type FieldSpec, optionsOf } from "../ui/Field";
import { defaultOf, isChoice, labelOf, limitsOf } from "./answers";

const INPUTS: Partial<Record<Question["type"], FieldSpec["type"]>> = {
  textarea: "textarea",
  password: "password",
  number: "number",
  integer: "number",
  float: "number",
  checkbox: "checkbox",
  yaml: "code",
};
const LOCAL_TIME = /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?)?$/;

type Props = { question: Question; entry: string[]; onChange: (entry: string[]) => void; error: Error | null };

export function QuestionField({ question, entry, onChange, error }: Props) {
  const { name, type, multiple, required } = question;
  const [fallback = ""] = defaultOf(question);
  const options = optionsOf(question.choices.map(labelOf));
  const help = [question.help, isChoice(question) ? "" : limitsOf(question)].filter(Boolean).join(" ");
  const common = { name, label: question.label || name, help, required, error };
  if (multiple || type === "radio") {
    return <Choices {...common} options={options} multiple={multiple} value={entry} onChange={onChange} />;
  }
  // The date picker cannot show a default that has a time zone.
  const input = type === "datetime" && LOCAL_TIME.test(fallback) ? "datetime-local" : INPUTS[type];
  const emptyMeansDefault = !question.in_survey || required || input === "number" || input === "password";
  return (
    <Field
      {...common}
      type={input}
      options={
        isChoice(question) ? (fallback ? options : [["", question.placeholder || "Choose…"], ...options]) : undefined
      }
      placeholder={(emptyMeansDefault && fallback) || question.placeholder}
      value={entry[0] ?? ""}
      onChange={(value) => onChange([value])}
    />
  );
}
