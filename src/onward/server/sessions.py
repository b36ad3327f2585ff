"""Finds out who sent a request, and opens and closes a browser's session."""

import base64
import binascii
import hashlib
import hmac
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import Response

from onward.jobs import audit
from onward.server.identity import tokens, users
from onward.server.identity.users import User
from onward.server.site import Site
from onward.workflow.problems import Refused

COOKIE = "onward_session"
CSRF_COOKIE = "csrftoken"
CSRF_HEADER = "X-CSRFToken"


class Unknown(Refused):
    """Nobody is signed in."""


@dataclass(frozen=True)
class Caller:
    user: User
    read_only: bool = False
    csrf_token: str | None = None
    """Set if a cookie signed the request, which a browser sends whoever asks it to."""


def identify(site: Site, request: HTTPConnection) -> Caller | None:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            username, _, password = base64.b64decode(text.strip()).decode().partition(":")
        except (binascii.Error, ValueError):
            return None
        return Caller(check_password(site, request, username, password))
    cookie = None if scheme else request.cookies.get(COOKIE)
    if not cookie and scheme.lower() != "bearer":
        return None
    with site.store.reading() as session:
        found = tokens.bearer(session, cookie or text.strip(), "session" if cookie else "api")
    return Caller(*found, _csrf_token(cookie) if cookie else None) if found else None


def address_of(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


def check_password(site: Site, request: HTTPConnection, username: str, password: str) -> User:
    with site.store.reading() as session:
        stored = users.password_of(session, username)
    address = address_of(request)
    if not site.passwords.verify(address, username, password, stored):
        # An unknown name may be a password that was typed into the wrong field.
        site.record(username if stored else "(unknown)", "sign_in.fail", address)
        raise Unknown("the username or the password is wrong")
    with site.store.reading() as session:
        return users.named(session, username)


def open_for(site: Site, user: User, request: HTTPConnection, response: Response) -> Caller:
    with site.store.writing() as session:
        text = tokens.issue(session, user, "session", tokens.SESSION_SECONDS)
        audit.record(session, user.username, "sign_in", address_of(request))
    set_cookie(site, request, response, COOKIE, text)
    set_cookie(site, request, response, CSRF_COOKIE, _csrf_token(text))
    return Caller(user, csrf_token=_csrf_token(text))


def close(site: Site, request: HTTPConnection, response: Response) -> None:
    with site.store.writing() as session:
        tokens.forget(session, request.cookies.get(COOKIE, ""))
    set_cookie(site, request, response, COOKIE, "", seconds=0)


def set_cookie(
    site: Site,
    request: HTTPConnection,
    response: Response,
    name: str,
    value: str,
    seconds: int = tokens.SESSION_SECONDS,
) -> None:
    is_encrypted = request.scope["scheme"] == "https" or site.url.startswith("https:")
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=is_encrypted)


def local_page(path: str) -> str:
    """Return where to go after signing in, which is never another site."""
    is_local = path.startswith("/") and not path.startswith("//") and "\\" not in path and path.isprintable()
    return path if is_local else "/"


def is_same(one: str | None, other: str | None) -> bool:
    return bool(one and other and hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace")))


def _csrf_token(cookie: str) -> str:
    return hashlib.sha256(f"csrf {cookie}".encode(errors="replace")).hexdigest()
