import { useQuery } from "@tanstack/react-query";
import { api, byName, reply } from "../api/client";
import type { Schemas } from "../api/types";
import type { FieldSpec } from "../ui/Field";
import { capital } from "../ui/format";
import { Loaded } from "../ui/Notices";
import { Time } from "../ui/Time";
import { Collection, Tags } from "./Collection";

type Kind = Schemas["Credential"]["kind"];

const KINDS: Record<Kind, string> = {
  ssh: "SSH",
  become: "Become",
  vault: "Vault",
  git: "Git",
  awx: "AWX",
  secret: "Plain secret",
};

export const listCredentials = () => reply(api.GET("/api/v1/credentials"));

const fieldFor = ({ name, secret }: Schemas["CredentialField"]): FieldSpec => ({
  name,
  label: capital(name.replace("ssh", "SSH").replaceAll("_", " ")),
  type: name === "ssh_key" ? "code" : secret ? "password" : "text",
});

export function Credentials() {
  const kinds = useQuery({ queryKey: ["credential-kinds"], queryFn: () => reply(api.GET("/api/v1/credential-kinds")) });
  return (
    <Loaded query={kinds}>
      {(fieldsOf) => (
        <Collection
          title="Credentials"
          noun="credential"
          about="Secrets are stored encrypted and never shown again. Leave $encrypted$ in a field to keep its value."
          list={listCredentials}
          nameOf={(credential) => credential.name}
          columns={{
            Kind: (credential) => KINDS[credential.kind],
            Description: (credential) => credential.description,
            Holds: (credential) => <Tags names={Object.keys(credential.fields)} />,
            Changed: (credential) => <Time at={credential.changed} />,
          }}
          initial={{ kind: "ssh" }}
          fields={({ kind = "" }) => [
            { name: "kind", label: "Kind", options: Object.entries(KINDS) },
            { name: "description", label: "Description" },
            ...(fieldsOf[kind] ?? []).map(fieldFor),
          ]}
          valuesOf={({ kind, description, fields }) => ({ ...fields, kind, description })}
          save={(name, { kind = "", description, ...values }) => {
            const fields = Object.fromEntries(
              (fieldsOf[kind] ?? []).map((field) => [field.name, values[field.name] ?? ""]),
            );
            return api.PUT("/api/v1/credentials/{name}", {
              ...byName(name),
              body: { kind: kind as Kind, description, fields },
            });
          }}
          remove={(name) => api.DELETE("/api/v1/credentials/{name}", byName(name))}
        />
      )}
    </Loaded>
  );
}
