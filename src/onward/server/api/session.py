"""Signing in and out."""

from contextlib import suppress
from importlib.metadata import version
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from onward.jobs.secrets.keyring import Keyring
from onward.server import sessions
from onward.server.api.users import User
from onward.server.identity import passwords, tokens, users
from onward.server.sessions import Caller
from onward.server.shapes import Anybody, Here, Input, Line, Reply
from onward.server.site import Site
from onward.workflow.model import Provider
from onward.workflow.problems import Forbidden, InvalidField, Missing, Refused, Unavailable

ATTEMPT_COOKIE = "onward_sign_in"

router = APIRouter(tags=["session"])


class Session(Reply):
    user: User | None
    csrf_token: str | None
    """To send as X-CSRFToken with every change."""
    single_sign_on: str | None
    """The provider's label. To use it, send the browser to /api/v1/oidc/start."""
    project: str | None
    version: str


class SignIn(Input):
    username: Line
    password: Line


class Setup(Input):
    token: Line
    """What follows the # in the link that the first start printed."""
    password: Line


class NewPassword(Input):
    current_password: Line
    password: Line


@router.get("/session")
def get_session(site: Here, request: Request) -> Session:
    """Tell who is signed in, if anybody."""
    return _session(site, sessions.identify(site, request))


@router.post("/session")
def sign_in(site: Here, body: SignIn, request: Request, response: Response) -> Session:
    user = sessions.check_password(site, request, body.username, body.password)
    return _session(site, sessions.open_for(site, user, request, response))


@router.delete("/session", status_code=204)
def sign_out(site: Here, request: Request, response: Response) -> None:
    sessions.close(site, request, response)


@router.post("/setup")
def set_up(site: Here, body: Setup, request: Request, response: Response) -> Session:
    """Set the first admin's password, and sign in."""
    with site.store.writing() as session:
        session.lock("users")
        if (found := tokens.bearer(session, body.token, "setup")) is None:
            raise Forbidden("this link has been used or is out of date. Run: onward user password admin")
        name = found[0].username
        user = users.change(session, name, name, password=passwords.hashed(body.password))
    return _session(site, sessions.open_for(site, user, request, response))


@router.put("/session/password")
def change_password(site: Here, actor: Anybody, body: NewPassword, request: Request, response: Response) -> Session:
    """Change your own password. Every session of yours ends, and this one gets a new `csrf_token`."""
    try:
        sessions.check_password(site, request, actor.username, body.current_password)
    except sessions.Unknown:
        raise Refused(InvalidField("current_password", "is wrong")) from None
    hashed = passwords.hashed(body.password)
    with site.store.writing() as session:
        user = users.change(session, actor.username, actor.username, password=hashed)
    return _session(site, sessions.open_for(site, user, request, response))


@router.get("/oidc/start", status_code=303, response_class=RedirectResponse)
def start_single_sign_on(site: Here, request: Request, next: Line = "/") -> Response:
    from onward.server.identity import oidc

    provider = _provider(site)
    here = site.url or str(request.base_url).rstrip("/")
    try:
        url, attempt = oidc.begin(provider, f"{here}/api/v1/oidc/callback", sessions.local_page(next))
    except Refused as reason:
        return _back_with(reason)
    response = RedirectResponse(url, 303)
    sealed = site.store.seal.close(attempt).decode()
    sessions.set_cookie(site, request, response, ATTEMPT_COOKIE, sealed, oidc.ATTEMPT_SECONDS)
    return response


@router.get("/oidc/callback", status_code=303, response_class=RedirectResponse)
def finish_single_sign_on(
    site: Here, request: Request, state: Line = "", code: Line = "", error: Line = ""
) -> Response:
    """Where the provider sends the browser back to. A failure goes on to `/?sign_in_error=TEXT`."""
    from onward.server.identity import oidc

    provider = _provider(site)
    try:
        attempt = site.store.seal.open(request.cookies.get(ATTEMPT_COOKIE, "").encode(), oidc.Attempt)
    except (Refused, ValueError):
        return _back_with(Refused("this sign-in was not begun in this browser, or took too long"))
    try:
        if error or not code:
            raise Refused(f"the provider refused the sign-in: {error[:100]}")
        secret = Keyring(site.store).secret(provider.credential) if provider.credential else None
        person = oidc.finish(provider, secret, attempt, state, code)
        with site.store.writing() as session:
            user = users.from_provider(session, person.subject, person.username, person.roles)
    except Unavailable:
        raise
    except Refused as reason:
        return _back_with(reason)
    response = RedirectResponse(attempt.next, 303)
    sessions.open_for(site, user, request, response)
    sessions.set_cookie(site, request, response, ATTEMPT_COOKIE, "", 0)
    return response


def _back_with(reason: Refused) -> Response:
    return RedirectResponse(f"/?{urlencode({'sign_in_error': str(reason)}, errors='replace')}", 303)


def _provider(site: Site) -> Provider:
    with suppress(Refused):  # The faults of onward.yml are not for strangers, and must not keep an admin out.
        if provider := site.configuration().provider:
            return provider
    raise Missing("single sign-on is not set up")


def _session(site: Site, caller: Caller | None) -> Session:
    label = None
    with suppress(Missing):
        label = _provider(site).label
    return Session(
        user=User.model_validate(caller.user) if caller else None,
        csrf_token=caller.csrf_token if caller else None,
        single_sign_on=label,
        project=site.project.name if caller else None,
        version=version("onward"),
    )
