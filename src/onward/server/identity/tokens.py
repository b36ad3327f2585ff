"""API tokens, sessions and the one-time link of the first start. The store keeps only a hash of each."""

import hashlib
import secrets
import time
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct

from onward.jobs import audit
from onward.jobs.store import LARGEST_ID, Session
from onward.jobs.tables import tokens
from onward.jobs.tables import users as user_rows
from onward.server.identity import users
from onward.server.identity.users import User
from onward.workflow.problems import Forbidden, InvalidField, Missing, Refused

type Use = Literal["api", "session", "setup"]

DAY = 86_400
SESSION_SECONDS = DAY // 2
TRUST_SECONDS = 30 * DAY
"""A provider does not tell us when it removes somebody, so its word at a sign-in holds only this long."""
MOST_DAYS = 3650
MOST_PER_USER = 1000

_SELECT = sa.select(tokens, user_rows.c.username).join(user_rows).where(tokens.c.kind == "api").order_by(tokens.c.id)


class Token(Struct, frozen=True):
    id: int
    username: str
    description: str
    read_only: bool
    created: float
    expires: float | None


def issue(
    session: Session, user: User, use: Use, seconds: float | None, description: str = "", read_only: bool = False
) -> str:
    text, now = f"onward_{secrets.token_urlsafe(32)}", time.time()
    row = {"user_id": user.id, "digest": _digest(text), "kind": use, "description": description, "read_only": read_only}
    session.execute(tokens.insert(), row | {"created": now, "expires": seconds and now + seconds})
    return text


def bearer(session: Session, text: str, use: Use) -> tuple[User, bool] | None:
    """Return whose token this is, and whether it may only read."""
    is_current = tokens.c.expires.is_(None) | (tokens.c.expires > time.time())
    query = sa.select(tokens.c.user_id, tokens.c.read_only).where(
        tokens.c.digest == _digest(text), tokens.c.kind == use
    )
    row = session.execute(query.where(is_current)).first()
    user = users.find(session, user_rows.c.id == row.user_id, ~user_rows.c.disabled) if row else None
    if user and user.single_sign_on and use == "api" and time.time() - _last_sign_in(session, user) > TRUST_SECONDS:
        raise Forbidden(f"this token's user has not signed in for {TRUST_SECONDS // DAY} days. A sign-in renews it")
    return (user, row.read_only) if row and user else None


def _last_sign_in(session: Session, user: User) -> float:
    return max(
        [user.created, *(each.time for each in audit.newest(session, 1, username=user.username, action="sign_in"))]
    )


def forget(session: Session, text: str) -> None:
    session.execute(tokens.delete().where(tokens.c.digest == _digest(text)))


def setup_link_token(session: Session) -> str | None:
    """Return a token that sets the first admin's password, while no admin can sign in. It replaces earlier ones."""
    admin = users.ensure_admin(session)
    session.execute(tokens.delete().where(tokens.c.kind == "setup"))
    return issue(session, admin, "setup", DAY) if admin else None


def create(
    session: Session, user: User, by: str, description: str, days: int | None, read_only: bool
) -> tuple[Token, str]:
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Refused(InvalidField("days", f"must be from 1 to {MOST_DAYS}"))
    if len(listed(session, user)) >= MOST_PER_USER:
        raise Refused(f'"{user.username}" has {MOST_PER_USER} tokens, which is the limit. Revoke some')
    text = issue(session, user, "api", days and days * DAY, description, read_only)
    [token] = session.all(_SELECT.where(tokens.c.digest == _digest(text)), Token)
    audit.record(session, by, "token.create", user.username, f"token {token.id} {description}".strip())
    return token, text


def listed(session: Session, user: User | None) -> list[Token]:
    return session.all(_SELECT.where(tokens.c.user_id == user.id) if user else _SELECT, Token)


def numbered(session: Session, number: int) -> Token:
    if not 0 < number <= LARGEST_ID or not (found := session.all(_SELECT.where(tokens.c.id == number), Token)):
        raise Missing(f"there is no token {number}")
    return found[0]


def revoke(session: Session, token: Token, by: str) -> None:
    session.execute(tokens.delete().where(tokens.c.id == token.id))
    audit.record(session, by, "token.revoke", token.username, f"token {token.id}")


def _digest(text: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
