"""Users, their tokens, and credentials."""

from fastapi import APIRouter

from onward.jobs.secrets import credentials
from onward.jobs.secrets.credentials import CredentialKind
from onward.jobs.secrets.keyring import Keyring
from onward.server.identity import passwords, tokens, users
from onward.server.shapes import Admin, Anybody, Here, Input, Line, Name, Reply, Time
from onward.workflow.problems import Forbidden

router = APIRouter(tags=["access"])


class User(Reply):
    id: int
    username: str
    roles: list[str]
    """`admin` may do everything and `designer` edits files. Forms and workflows name the others."""
    disabled: bool
    created: Time
    has_password: bool
    single_sign_on: bool


class NewUser(Input):
    username: Line
    password: Line | None = None
    roles: list[Line] = []


class UserChange(Input):
    password: Line | None = None
    roles: list[Line] | None = None
    disabled: bool | None = None


class Token(Reply):
    id: int
    username: str
    description: str
    read_only: bool
    created: Time
    expires: Time | None


class IssuedToken(Token):
    token: str
    """Shown only this once."""


class NewToken(Input):
    username: Line | None = None
    """Only an admin may name another user."""
    description: Line = ""
    days: int | None = None
    read_only: bool = False


class Credential(Reply):
    id: int
    name: str
    kind: CredentialKind
    description: str
    fields: dict[str, str]
    """Each secret reads `$encrypted$`."""
    changed: Time


class CredentialChange(Input):
    kind: CredentialKind
    description: Line = ""
    fields: dict[str, str]
    """`$encrypted$` keeps a field's value. A field that is empty or left out is removed."""


class CredentialField(Reply):
    name: str
    secret: bool


@router.get("/users")
def list_users(site: Here, _: Admin) -> list[User]:
    with site.store.reading() as session:
        return list(map(User.model_validate, users.everybody(session)))


@router.post("/users", status_code=201)
def add_user(site: Here, actor: Admin, body: NewUser) -> User:
    hashed = None if body.password is None else passwords.hashed(body.password)
    with site.store.writing() as session:
        return User.model_validate(users.add(session, body.username, body.roles, hashed, actor.username))


@router.patch("/users/{username}")
def change_user(site: Here, actor: Admin, username: Name, body: UserChange) -> User:
    hashed = None if body.password is None else passwords.hashed(body.password)
    with site.store.writing() as session:
        return User.model_validate(users.change(session, username, actor.username, body.roles, body.disabled, hashed))


@router.delete("/users/{username}", status_code=204)
def remove_user(site: Here, actor: Admin, username: Name) -> None:
    with site.store.writing() as session:
        users.remove(session, username, actor.username)


@router.get("/tokens")
def list_tokens(site: Here, actor: Anybody) -> list[Token]:
    """List your tokens. An admin sees everybody's."""
    with site.store.reading() as session:
        found = tokens.listed(session, None if actor.is_admin else users.named(session, actor.username))
    return list(map(Token.model_validate, found))


@router.post("/tokens", status_code=201)
def create_token(site: Here, actor: Anybody, body: NewToken) -> IssuedToken:
    if body.username not in (None, actor.username) and not actor.is_admin:
        raise Forbidden("only an admin may create a token for another user")
    with site.store.writing() as session:
        user = users.named(session, body.username or actor.username)
        token, text = tokens.create(session, user, actor.username, body.description, body.days, body.read_only)
    return IssuedToken(**dict(Token.model_validate(token)), token=text)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(site: Here, actor: Anybody, id: int) -> None:
    with site.store.writing() as session:
        if (token := tokens.numbered(session, id)).username != actor.username and not actor.is_admin:
            raise Forbidden("only an admin may revoke another user's token")
        tokens.revoke(session, token, actor.username)


@router.get("/credential-kinds")
def list_credential_kinds(_: Admin) -> dict[str, list[CredentialField]]:
    return {
        kind: [CredentialField(name=name, secret=name not in credentials.PUBLIC_FIELDS) for name in names]
        for kind, names in credentials.FIELDS.items()
    }


@router.get("/credentials")
def list_credentials(site: Here, _: Admin) -> list[Credential]:
    return list(map(Credential.model_validate, Keyring(site.store).listed()))


@router.put("/credentials/{name}")
def set_credential(site: Here, actor: Admin, name: Name, body: CredentialChange) -> Credential:
    credential = credentials.Credential(name, body.kind, body.fields, body.description)
    return Credential.model_validate(Keyring(site.store).put(credential, actor.username))


@router.delete("/credentials/{name}", status_code=204)
def remove_credential(site: Here, actor: Admin, name: Name) -> None:
    Keyring(site.store).remove(name, actor.username)
