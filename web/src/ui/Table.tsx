import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./Button";

export type Columns<Row> = Record<string, (row: Row) => ReactNode>;

type Props<Row> = {
  label: string;
  rows: Row[];
  columns: Columns<Row>;
  rowKey: (row: Row) => string | number;
  actions?: (row: Row) => ReactNode;
};

export function Table<Row>({ label, rows, columns, rowKey, actions }: Props<Row>) {
  return (
    <section className="card table" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((title) => (
              <th key={title}>{title}</th>
            ))}
            {actions && (
              <th>
                <span className="unseen">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {Object.entries(columns).map(([title, cell]) => (
                <td key={title}>{cell(row)}</td>
              ))}
              {actions && (
                <td>
                  <div className="actions">{actions(row)}</div>
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

export const Older = ({ query }: { query: Pick<UseInfiniteQueryResult, "hasNextPage" | "fetchNextPage"> }) =>
  query.hasNextPage && (
    <Button className="centred" onClick={() => query.fetchNextPage()}>
      Show older
    </Button>
  );
