"""What every request passes before a route sees it. A route is closed to strangers unless it is listed here."""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onward.server import errors, sessions
from onward.server.site import Site
from onward.workflow import limits
from onward.workflow.problems import Forbidden, InvalidField, Refused

OPEN = frozenset(
    {
        *("GET /api/", "GET /api/login/", "POST /api/login/", "GET /api/v2/", "GET /api/v2/ping/"),
        *("GET /api/v1/openapi.json", "GET /api/v1/session", "POST /api/v1/session", "POST /api/v1/setup"),
        *("GET /api/v1/oidc/start", "GET /api/v1/oidc/callback"),
    }
)
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
BODY_BYTES = limits.MEBIBYTE
FILE_BODY_BYTES = limits.FILE_BYTES + 4 * limits.MEBIBYTE
WITH_FILES = ("/api/v1/file", "/api/v1/drafts/")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        path = scope["path"]
        if errors.is_awx(path) and not path.endswith("/"):
            scope["path"] = f"{path}/"
        request = Request(scope, receive)
        try:
            await self._admit(request)
            unread = [{"type": "http.request", "body": await _body(request)}]
        except ClientDisconnect:
            return
        except Refused as refusal:
            await errors.refused(request, refusal)(scope, receive, send_with_headers)
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send_with_headers)

    async def _admit(self, request: Request) -> None:
        path, changes = request.scope["path"], request.method not in SAFE_METHODS
        if path == "/health":
            return  # A load balancer asks by address.
        if _name_in(f"//{request.headers.get('host', '')}") not in self._site.hosts:
            raise Refused(InvalidField("Host", "is not a name of this server. Start it with --url or --allow-host"))
        if changes and "origin" in request.headers and _name_in(request.headers["origin"]) not in self._site.hosts:
            raise Forbidden("a page of another site sent this request")
        if not (path.startswith("/api/") or path == "/metrics"):
            return
        is_open = f"{request.method} {path}" in OPEN
        caller = None if is_open else await run_in_threadpool(sessions.identify, self._site, request)
        self._site.requests.count(
            f'the user "{caller.user.username}"' if caller else f"the address {sessions.address_of(request)}"
        )
        if is_open:
            return
        if caller is None:
            raise sessions.Unknown("sign in, or send a token as Authorization: Bearer")
        if changes and caller.read_only:
            raise Forbidden("this token may only read")
        if (
            changes
            and caller.csrf_token
            and not sessions.is_same(caller.csrf_token, request.headers.get(sessions.CSRF_HEADER))
        ):
            raise Forbidden(f"the header {sessions.CSRF_HEADER} is missing or wrong")
        request.state.caller = caller


def _name_in(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


async def _body(request: Request) -> bytes:
    most = FILE_BODY_BYTES if request.scope["path"].startswith(WITH_FILES) else BODY_BYTES
    body, size = bytearray(), 0
    async for piece in request.stream():
        # Some more is read and dropped, since a client that is still sending would not see the reply.
        if (size := size + len(piece)) <= most:
            body += piece
        elif size > most + FILE_BODY_BYTES:
            break
    if size > most:
        raise errors.TooLarge(InvalidField("body", f"is larger than the limit of {most // limits.MEBIBYTE} MiB"))
    return bytes(body)
