import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { api, reply } from "../api/client";
import { beginSession } from "../api/session";
import type { Session } from "../api/types";
import { amend, hereWith, useParameter, withQuery } from "../ui/address";
import { Button } from "../ui/Button";
import { type FieldSpec, Fields, type Values } from "../ui/Field";
import { Failure, Notice } from "../ui/Notices";
import { useTitle } from "../ui/Page";

export const NEW_PASSWORD: FieldSpec[] = [
  { name: "password", label: "New password", type: "password", required: true },
  { name: "again", label: "Repeat it", type: "password", required: true },
];

export function newPassword({ password = "", again }: Values): string {
  if (password !== again) throw new Error("The two passwords differ.");
  return password;
}

export function SignIn({ session }: { session: Session }) {
  const failure = useParameter("sign_in_error");
  async function signIn({ username = "", password = "" }: Values) {
    beginSession(await reply(api.POST("/api/v1/session", { body: { username, password } })));
    amend({ sign_in_error: null });
  }
  return (
    <Gate
      title="Sign in"
      fields={[
        { name: "username", label: "Username", autoComplete: "username", required: true },
        { name: "password", label: "Password", type: "password", autoComplete: "current-password", required: true },
      ]}
      run={signIn}
    >
      {failure && <Notice tone="red">{failure}</Notice>}
      {session.single_sign_on && (
        <a className="button" href={withQuery("/api/v1/oidc/start", { next: hereWith({ sign_in_error: null }) })}>
          Sign in with {session.single_sign_on}
        </a>
      )}
      <p className="quiet small">
        First time here? Open the link that <code>onward serve</code> printed.
      </p>
    </Gate>
  );
}

export function SetUp() {
  const [, navigate] = useLocation();
  async function setUp(values: Values) {
    const body = { token: location.hash.slice(1), password: newPassword(values) };
    beginSession(await reply(api.POST("/api/v1/setup", { body })));
    navigate("/", { replace: true });
  }
  return (
    <Gate title="Set password" fields={NEW_PASSWORD} run={setUp}>
      <p className="quiet small">
        This is the password of the user <code>admin</code>. The link works once.
      </p>
    </Gate>
  );
}

function Gate(props: {
  title: string;
  fields: FieldSpec[];
  run: (values: Values) => Promise<void>;
  children: ReactNode;
}) {
  const [values, setValues] = useState<Values>({});
  const attempt = useMutation({ mutationFn: props.run });
  useTitle(props.title);
  return (
    <main className="gate">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(values);
        }}
      >
        <h1 className="brand">
          <img src="/icon.svg" alt="" />
          Onward
        </h1>
        <Fields fields={props.fields} values={values} onChange={setValues} />
        <Failure error={attempt.error} />
        <Button type="submit" className="primary" disabled={attempt.isPending}>
          {props.title}
        </Button>
        {props.children}
      </form>
    </main>
  );
}
