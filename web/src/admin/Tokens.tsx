import { KeyRound, Plus } from "lucide-react";
import { api, byId, reply } from "../api/client";
import { useUser } from "../api/session";
import type { Schemas } from "../api/types";
import { Button, CopyButton } from "../ui/Button";
import { Dialog, useDialog } from "../ui/Dialog";
import { FormDialog, type Values } from "../ui/Field";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { type Columns, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { useList } from "./Collection";
import { asSettings, type Setting } from "./values";

type Token = Schemas["Token"];

const FIELDS: Setting[] = [
  { name: "description", label: "Description" },
  { name: "days", label: "Expires after (days)", type: "number", placeholder: "Never" },
  { name: "read_only", label: "Read only", type: "checkbox" },
];

const COLUMNS: Columns<Token> = {
  Description: (token) => <strong>{token.description || `Token ${token.id}`}</strong>,
  User: (token) => token.username,
  Access: (token) => (token.read_only ? "Read only" : "Read and write"),
  Created: (token) => <Time at={token.created} />,
  Expires: (token) => (token.expires ? <Time at={token.expires} /> : "Never"),
};

export function Tokens() {
  const { isAdmin, username } = useUser();
  const query = useList("Tokens", () => reply(api.GET("/api/v1/tokens")));
  const { dialog, open, confirm } = useDialog();
  const fields = isAdmin ? [...FIELDS, { name: "username", label: "User", placeholder: username }] : FIELDS;

  async function create(values: Values) {
    const { token } = await reply(
      api.POST("/api/v1/tokens", { body: asSettings<Schemas["NewToken"]>(fields, values) }),
    );
    open((close) => (
      <Dialog title="Your new token" onClose={close}>
        <div className="dialog-body">
          <p>Copy it now. It is shown only this once.</p>
          <pre>{token}</pre>
          <CopyButton text={token} />
        </div>
      </Dialog>
    ));
  }
  const add = () =>
    open((close) => <FormDialog title="Create token" action="Create" fields={fields} run={create} onClose={close} />);
  const revoke = ({ id }: Token) =>
    confirm("Revoke this token?", "Whatever uses it stops working at once.", "Revoke", () =>
      api.DELETE("/api/v1/tokens/{id}", byId(id)),
    );
  return (
    <Page
      title="Tokens"
      about="Scripts and the awx command send a token as Authorization: Bearer."
      tools={
        <Button Icon={Plus} className="primary" onClick={add}>
          Create token
        </Button>
      }
    >
      <Loaded query={query}>
        {(tokens) =>
          tokens.length ? (
            <Table
              label="Tokens"
              rows={tokens}
              columns={COLUMNS}
              rowKey={(token) => token.id}
              actions={(token) => <Button onClick={() => revoke(token)}>Revoke</Button>}
            />
          ) : (
            <Empty Icon={KeyRound} title="No tokens yet" />
          )
        }
      </Loaded>
      {dialog}
    </Page>
  );
}
