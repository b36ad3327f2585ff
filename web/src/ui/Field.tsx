/** Labelled inputs, described as data. Every value is text, and a checkbox's is "true" or empty. */

import { Search } from "lucide-react";
import { type ChangeEvent, type ComponentProps, useId, useState } from "react";
import { complaintAbout } from "../api/refusal";
import { ActionDialog } from "./Dialog";
import { toggled } from "./format";

export type Values = Record<string, string>;

export type FieldSpec = {
  name: string;
  label: string;
  type?: "text" | "password" | "number" | "datetime-local" | "textarea" | "code" | "checkbox";
  /** Makes it a drop-down list, of values and their labels. */
  options?: [string, string][];
  suggestions?: string[];
  help?: string;
  placeholder?: string;
  required?: boolean;
  readOnly?: boolean;
  autoComplete?: string;
};

type Props<T> = FieldSpec & { value: T; onChange: (value: T) => void; error?: Error | null };

export const optionsOf = (names: string[]) => names.map((name): [string, string] => [name, name]);

function useNotes({ name, label, help, error }: Props<never> | Props<string> | Props<string[]>) {
  const id = useId();
  const complaint = complaintAbout(error ?? null, name, label);
  const notes = (complaint || help) && (
    <div id={`${id}-notes`} className="notes">
      {complaint && <p className="complaint">{complaint}</p>}
      {help && <p>{help}</p>}
    </div>
  );
  return { notes, id, "aria-invalid": !!complaint, "aria-describedby": notes ? `${id}-notes` : undefined };
}

export function Field(props: Props<string>) {
  const { name, label, type = "text", options, suggestions, placeholder, required, readOnly, value, onChange } = props;
  const { notes, ...described } = useNotes(props);
  const { id } = described;
  if (type === "checkbox") {
    return (
      <div className="field">
        <label className="choice">
          <input {...described} type={type} checked={!!value} onChange={() => onChange(value ? "" : "true")} />
          {label}
        </label>
        {notes}
      </div>
    );
  }
  const control = {
    ...{ ...described, name, value, required },
    onChange: (event: ChangeEvent<{ value: string }>) => onChange(event.target.value),
  };
  const typed = { ...control, placeholder, readOnly, spellCheck: type === "textarea" };
  const isLong = type === "textarea" || type === "code";
  return (
    <div className={isLong ? "field long" : "field"}>
      <div className={required ? "required" : undefined}>
        <label htmlFor={id}>{label}</label>
      </div>
      {options ? (
        <select {...control} disabled={readOnly}>
          {(options.some(([each]) => each === value) ? options : [[value, value], ...options]).map(([each, text]) => (
            <option key={each} value={each}>
              {text}
            </option>
          ))}
        </select>
      ) : isLong ? (
        <textarea {...typed} className={type} rows={4} />
      ) : (
        <input
          {...typed}
          // A number input reports a typing error as an empty value, which would then mean the default.
          type={type === "number" ? "text" : type}
          inputMode={type === "number" ? "decimal" : undefined}
          autoComplete={props.autoComplete ?? (type === "password" ? "new-password" : "off")}
          list={suggestions && `${id}-list`}
          onFocus={(event) => type === "password" && event.target.select()}
        />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
      {notes}
    </div>
  );
}

/** Radio buttons, or with `multiple` checkboxes. */
export function Choices(props: Props<string[]> & { multiple?: boolean }) {
  const { label, options = [], required, multiple, value, onChange } = props;
  const { notes, ...described } = useNotes(props);
  return (
    <fieldset className="field long" {...described} tabIndex={-1}>
      <legend className={required ? "required" : undefined}>{label}</legend>
      <div className="choices">
        {options.map(([each, text]) => (
          <label key={each} className="choice">
            <input
              type={multiple ? "checkbox" : "radio"}
              name={described.id}
              checked={value.includes(each)}
              onChange={() => onChange(multiple ? toggled(value, each) : [each])}
            />
            {text}
          </label>
        ))}
      </div>
      {notes}
    </fieldset>
  );
}

type FieldsProps = { fields: FieldSpec[]; values: Values; onChange: (values: Values) => void; error?: Error | null };

export const Fields = ({ fields, values, onChange, error }: FieldsProps) =>
  fields.map((field) => (
    <Field
      key={field.name}
      {...field}
      value={values[field.name] ?? ""}
      onChange={(value) => onChange({ ...values, [field.name]: value })}
      error={error}
    />
  ));

type FormProps = Pick<ComponentProps<typeof ActionDialog>, "title" | "action" | "onClose" | "size"> & {
  fields: FieldSpec[] | ((values: Values) => FieldSpec[]);
  initial?: Values;
  run: (values: Values) => unknown;
};

export function FormDialog({ fields, initial = {}, run, ...dialog }: FormProps) {
  const [values, setValues] = useState(initial);
  return (
    <ActionDialog {...dialog} run={() => run(values)}>
      {(error) => (
        <Fields
          fields={Array.isArray(fields) ? fields : fields(values)}
          values={values}
          onChange={setValues}
          error={error}
        />
      )}
    </ActionDialog>
  );
}

type SearchProps = Omit<ComponentProps<"input">, "onChange"> & { label: string; onChange: (value: string) => void };

export const SearchBox = ({ label, onChange, ...rest }: SearchProps) => (
  <div className="search">
    <Search />
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      onChange={(event) => onChange(event.target.value)}
      {...rest}
    />
  </div>
);

type SelectProps = { label: string; value: string; options: [string, string][]; onChange: (value: string) => void };

/** A drop-down list for a toolbar or a row, whose options say what it is. */
export const Select = ({ label, value, options, onChange }: SelectProps) => (
  <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
    {options.map(([each, text]) => (
      <option key={each} value={each}>
        {text}
      </option>
    ))}
  </select>
);
