import { api, queries, reply, SESSION } from "../api/client";
import { useSession } from "../api/session";
import { NEW_PASSWORD, newPassword } from "../shell/SignIn";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { type FieldSpec, FormDialog, type Values } from "../ui/Field";
import { announce } from "../ui/Notices";
import { Page } from "../ui/Page";
import { Tokens } from "./Tokens";

const FIELDS: FieldSpec[] = [
  {
    name: "current_password",
    label: "Current password",
    type: "password",
    autoComplete: "current-password",
    required: true,
  },
  ...NEW_PASSWORD,
];

async function changePassword(values: Values) {
  const body = { current_password: values.current_password ?? "", password: newPassword(values) };
  queries.setQueryData(SESSION, await reply(api.PUT("/api/v1/session/password", { body })));
  announce("Your password is changed, and your other sessions have ended.");
}

export default function Account() {
  const { user, version } = useSession().data ?? {};
  const { dialog, open } = useDialog();
  const change = () =>
    open((close) => (
      <FormDialog title="Change password" action="Save" fields={FIELDS} run={changePassword} onClose={close} />
    ));
  return (
    <>
      <Page
        title="Account"
        about={`Signed in to Onward ${version} as ${user?.username}. Roles: ${user?.roles.join(", ") || "none"}.`}
        tools={user?.has_password && <Button onClick={change}>Change password</Button>}
      >
        {dialog}
      </Page>
      <Tokens />
    </>
  );
}
