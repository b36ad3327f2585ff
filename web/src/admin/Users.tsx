import { api, reply } from "../api/client";
import { commaList } from "../ui/format";
import { Time } from "../ui/Time";
import { Collection, Tags } from "./Collection";

const named = (username: string) => ({ params: { path: { username } } });

export const Users = () => (
  <Collection
    title="Users"
    noun="user"
    nameLabel="Username"
    about="An admin may do everything and a designer edits files. Forms and workflows name the other roles."
    list={() => reply(api.GET("/api/v1/users"))}
    nameOf={(user) => user.username}
    columns={{
      Roles: (user) => <Tags names={user.roles} />,
      "Signs in with": ({ disabled, single_sign_on, has_password }) =>
        disabled ? (
          <span className="tag red">Disabled</span>
        ) : single_sign_on ? (
          "Single sign-on"
        ) : has_password ? (
          "Password"
        ) : (
          "Tokens only"
        ),
      Created: (user) => <Time at={user.created} />,
    }}
    fields={({ exists }) => [
      {
        name: "password",
        label: "Password",
        type: "password",
        help: exists && "Leave it empty to keep the current one.",
      },
      { name: "roles", label: "Roles", help: "Separated by commas, such as: designer, operators" },
      ...(exists ? [{ name: "disabled", label: "Disabled", type: "checkbox" as const }] : []),
    ]}
    valuesOf={(user) => ({ exists: "true", roles: user.roles.join(", "), disabled: user.disabled ? "true" : "" })}
    save={(username, values, user) => {
      const body = { password: values.password || null, roles: commaList(values.roles) };
      return user
        ? api.PATCH("/api/v1/users/{username}", { ...named(username), body: { ...body, disabled: !!values.disabled } })
        : api.POST("/api/v1/users", { body: { ...body, username } });
    }}
    remove={(username) => api.DELETE("/api/v1/users/{username}", named(username))}
  />
);
