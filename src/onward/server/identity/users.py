"""The users and their roles."""

import re
import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from onward.jobs import audit
from onward.jobs.store import Session
from onward.jobs.tables import tokens, users
from onward.workflow.access import ADMIN, Actor
from onward.workflow.problems import Conflict, Forbidden, InvalidField, Missing, Refused

FIRST_USER = "admin"
USERNAME = re.compile(r"\w[\w.@+-]{0,149}")
MOST_ROLES = 100

SELECT = sa.select(
    *(users.c.id, users.c.username, users.c.roles, users.c.disabled, users.c.created),
    users.c.password.is_not(None).label("has_password"),
    users.c.subject.is_not(None).label("single_sign_on"),
)


class User(Struct, frozen=True):
    id: int
    username: str
    roles: list[str]
    disabled: bool
    created: float
    has_password: bool
    single_sign_on: bool

    @property
    def actor(self) -> Actor:
        return Actor(self.username, frozenset(self.roles))


def everybody(session: Session) -> list[User]:
    return session.all(SELECT.order_by(users.c.username), User)


def find(session: Session, *conditions: sa.ColumnElement[bool]) -> User | None:
    return next(iter(session.all(SELECT.where(*conditions), User)), None)


def named(session: Session, username: str) -> User:
    if (user := find(session, users.c.username == username)) is None:
        raise Missing(f'there is no user "{username}"')
    return user


def password_of(session: Session, username: str) -> str | None:
    query = sa.select(users.c.password).where(users.c.username == username, ~users.c.disabled)
    return session.execute(query).scalar()


def ensure_admin(session: Session) -> User | None:
    """Make the first user, without a password, if there is no admin. Return that user while nobody can sign in."""
    session.lock("users")
    admins = [user for user in everybody(session) if ADMIN in user.roles]
    if not admins and not find(session, users.c.username == FIRST_USER):
        admins = [add(session, FIRST_USER, [ADMIN], None, "onward")]
    if any(user.has_password or user.single_sign_on for user in admins):
        return None
    return next((user for user in admins if user.username == FIRST_USER and not user.disabled), None)


def add(
    session: Session, username: str, roles: Iterable[str], password: str | None, by: str, subject: str | None = None
) -> User:
    """`password` is a hash."""
    if not USERNAME.fullmatch(username):
        raise Refused(InvalidField("username", "must be 1 to 150 letters, digits or any of . @ + - _"))
    session.lock("users")
    if find(session, sa.func.lower(users.c.username) == sa.func.lower(sa.literal(username, users.c.username.type))):
        raise Conflict(InvalidField("username", "is taken"))
    roles = _checked(roles)
    row = {"username": username, "roles": roles, "password": password, "subject": subject, "created": time.time()}
    session.execute(users.insert(), row)
    audit.record(session, by, "user.add", username, f"roles: {', '.join(roles)}")
    return named(session, username)


def change(
    session: Session,
    username: str,
    by: str,
    roles: Iterable[str] | None = None,
    disabled: bool | None = None,
    password: str | None = None,
) -> User:
    """`password` is a hash. A new one ends the user's sessions."""
    session.lock("users")
    user = named(session, username)
    if password and user.single_sign_on:
        raise Refused(InvalidField("password", "cannot be set for a user who comes by single sign-on"))
    given: dict[str, Any] = {
        "roles": None if roles is None else _checked(roles),
        "disabled": disabled,
        "password": password,
    }
    if changes := {name: value for name, value in given.items() if value is not None}:
        session.execute(users.update().where(users.c.id == user.id), changes)
        said = [name if name == "password" else f"{name}: {value}" for name, value in changes.items()]
        audit.record(session, by, "user.change", username, "; ".join(said))
    if password or disabled:
        session.execute(tokens.delete().where(tokens.c.user_id == user.id, tokens.c.kind != "api"))
    if by != username or not user.single_sign_on:  # The provider has the last word on its own users.
        _keep_an_admin(session, user)
    return named(session, username)


def remove(session: Session, username: str, by: str) -> None:
    session.lock("users")
    user = named(session, username)
    session.execute(users.delete().where(users.c.id == user.id))
    _keep_an_admin(session, user)
    audit.record(session, by, "user.remove", username)


def from_provider(session: Session, subject: str, username: str, roles: list[str]) -> User:
    """A user is known by subject and never by name, so that nobody at the provider can claim a local account."""
    session.lock("users")
    user = find(session, users.c.subject == subject)
    if user is None:
        try:
            return add(session, username, roles, None, username, subject)
        except Conflict:
            raise Forbidden(f'another user already has the name "{username}"') from None
    if user.disabled:
        raise Forbidden("your account is disabled")
    return user if user.roles == _checked(roles) else change(session, user.username, user.username, roles)


def _checked(roles: Iterable[str]) -> list[str]:
    roles = sorted(set(roles))
    if len(roles) > MOST_ROLES or not all(0 < len(role) <= 150 and role.isprintable() for role in roles):
        raise Refused(InvalidField("roles", f"must be at most {MOST_ROLES} names of 1 to 150 printable characters"))
    return roles


def _keep_an_admin(session: Session, before: User) -> None:
    was_admin = ADMIN in before.roles and not before.disabled
    if was_admin and not any(ADMIN in user.roles and not user.disabled for user in everybody(session)):
        raise Conflict(f'"{before.username}" is the last admin. Make another first')
