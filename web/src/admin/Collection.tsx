/** A list of things that can be added, edited and removed. Each admin page describes one. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { PackageOpen, Pencil, Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { invalidField } from "../api/refusal";
import { Button, IconButton } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { type FieldSpec, FormDialog, type Values } from "../ui/Field";
import { announce, announceFailure, Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { type Columns, Table } from "../ui/Table";

type Props<Row> = {
  title: string;
  noun: string;
  about: string;
  list: () => Promise<Row[]>;
  nameOf: (row: Row) => string;
  columns: Columns<Row>;
  /** All but the name, which comes first and cannot be changed. */
  fields: (values: Values) => FieldSpec[];
  nameLabel?: string;
  initial?: Values;
  valuesOf: (row: Row) => Values;
  save: (name: string, values: Values, row?: Row) => Promise<unknown>;
  remove: (name: string) => Promise<unknown>;
  actions?: (row: Row) => ReactNode;
};

export const useList = <Row,>(title: string, list: () => Promise<Row[]>) =>
  useQuery({ queryKey: ["list", title], queryFn: list });

export function Collection<Row>(props: Props<Row>) {
  const { title, noun, about, nameOf, columns, fields, nameLabel = "Name", valuesOf } = props;
  const query = useList(title, props.list);
  const { dialog, open, confirm } = useDialog();

  async function save({ name = "", ...values }: Values, row?: Row) {
    // Saving under a name that is taken would replace that entry.
    if (!row && (await props.list()).some((each) => nameOf(each) === name)) throw invalidField("name", "is taken");
    await props.save(name, values, row);
    announce(`Saved the ${noun} "${name}".`);
  }
  const edit = (row?: Row) =>
    open((close) => (
      <FormDialog
        title={row ? `Edit ${noun}` : `Add ${noun}`}
        action="Save"
        fields={(values) => [{ name: "name", label: nameLabel, required: true, readOnly: !!row }, ...fields(values)]}
        initial={row ? { ...valuesOf(row), name: nameOf(row) } : props.initial}
        run={(values) => save(values, row)}
        onClose={close}
      />
    ));
  const remove = (name: string) =>
    confirm(`Remove the ${noun} "${name}"?`, "This cannot be undone.", "Remove", () => props.remove(name));
  const actions = (row: Row) => (
    <>
      {props.actions?.(row)}
      <IconButton Icon={Pencil} label={`Edit ${nameOf(row)}`} onClick={() => edit(row)} />
      <IconButton Icon={Trash2} label={`Remove ${nameOf(row)}`} onClick={() => remove(nameOf(row))} />
    </>
  );
  const add = (
    <Button Icon={Plus} className="primary" onClick={() => edit()}>
      Add {noun}
    </Button>
  );
  const named = { [nameLabel]: (row: Row) => <strong>{nameOf(row)}</strong>, ...columns };
  return (
    <Page title={title} about={about} tools={add}>
      <Loaded query={query}>
        {(rows) =>
          rows.length ? (
            <Table label={title} rows={rows} columns={named} rowKey={nameOf} actions={actions} />
          ) : (
            <Empty Icon={PackageOpen} title={`No ${title.toLowerCase()} yet`} />
          )
        }
      </Loaded>
      {dialog}
    </Page>
  );
}

/** A button that does one thing at once, and says how it went. */
export function Action({ run, children }: { run: () => Promise<string>; children: ReactNode }) {
  const attempt = useMutation({ mutationFn: run, onSuccess: (news) => announce(news), onError: announceFailure });
  return (
    <Button disabled={attempt.isPending} onClick={() => attempt.mutate()}>
      {children}
    </Button>
  );
}

export const Tags = ({ names }: { names: string[] }) => (
  <span className="row tight">
    {names.map((name) => (
      <span key={name} className="tag">
        {name}
      </span>
    ))}
  </span>
);
