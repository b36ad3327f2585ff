"""The roots, signing in, and the descriptions from which the `awx` command builds its options."""

import secrets
from importlib.metadata import version
from typing import Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool

from onward.jobs.secrets.keyring import Keyring
from onward.server import sessions
from onward.server.api import users as native
from onward.server.awx import lists
from onward.server.awx.lists import Json
from onward.server.shapes import Anybody, Here, Input, Line, Name
from onward.workflow import settings
from onward.workflow.problems import Forbidden, Missing

OF_FILES = ("workflow_job_templates", "inventories", "job_templates", "credentials")
OF_JOBS = ("workflow_jobs", "jobs", "workflow_approvals", "unified_jobs")

router = APIRouter()


class NewToken(Input):
    description: Line = ""
    application: None = None
    scope: Literal["read", "write"] = "write"


@router.get("/")
@router.get("/login/")
def get_root(site: Here, request: Request, response: Response) -> Json:
    if not request.cookies.get(sessions.CSRF_COOKIE):
        sessions.set_cookie(site, request, response, sessions.CSRF_COOKIE, secrets.token_hex(32))
    return {"description": "Onward", "current_version": "/api/v2/", "available_versions": {"v2": "/api/v2/"}}


@router.post("/login/")
async def log_in(site: Here, request: Request) -> Response:
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    token = request.headers.get(sessions.CSRF_HEADER) or form.get("csrfmiddlewaretoken")
    if not sessions.is_same(token, request.cookies.get(sessions.CSRF_COOKIE)):
        raise Forbidden(f"the header {sessions.CSRF_HEADER} must repeat the cookie that GET /api/ sets")
    user = await run_in_threadpool(
        sessions.check_password, site, request, form.get("username", ""), form.get("password", "")
    )
    headers = {"X-API-Session-Cookie-Name": sessions.COOKIE}
    response = RedirectResponse(sessions.local_page(form.get("next", "/api/")), 302, headers)
    await run_in_threadpool(sessions.open_for, site, user, request, response)
    return response


@router.get("/v2/")
def get_resources() -> Json:
    names = ("ping", "me", *OF_FILES, *OF_JOBS)
    return {"inventory" if name == "inventories" else name: f"/api/v2/{name}/" for name in names}


@router.get("/v2/ping/")
def ping() -> Json:
    return {"version": version("onward")}


@router.get("/v2/me/")
def get_me(actor: Anybody, request: Request) -> Json:
    number, name = request.state.caller.user.id, actor.username
    me = lists.resource("user", "users", number, name, username=name, is_superuser=actor.is_admin)
    me["related"] = {"personal_tokens": f"{me['url']}personal_tokens/"}
    return lists.of_items(request, [me])


@router.post("/v2/users/{user}/personal_tokens/", status_code=201)
def create_token(site: Here, actor: Anybody, request: Request, user: Name, body: NewToken | None = None) -> Json:
    body = body or NewToken()
    username = None if user == str(request.state.caller.user.id) else user
    wanted = native.NewToken(username=username, description=body.description, read_only=body.scope == "read")
    token = native.create_token(site, actor, wanted)
    more = {"token": token.token, "scope": body.scope, "description": body.description, "created": token.created}
    return lists.resource("o_auth2_access_token", "tokens", token.id, body.description, (), **more)


@router.get("/v2/job_templates/")
def list_job_templates(request: Request) -> Json:
    """Only workflows can be launched here. A client looks in this list first."""
    return lists.of_items(request, [])


@router.get("/v2/credentials/")
def list_credentials(site: Here, actor: Anybody, request: Request) -> Json:
    stored = Keyring(site.store).listed() if actor.is_admin else []
    items = [lists.resource("credential", "credentials", each.id, each.name) for each in stored]
    return lists.of_items(request, items)


@router.options("/v2/workflow_job_templates/{_}/launch/")
def describe_launch() -> Response:
    """`awx` always asks about number 1, and would launch without --extra_vars if that were refused."""
    types = dict.fromkeys(settings.ASK_FLAGS, "string") | {"extra_vars": "json", "inventory": "id"}
    fields = {name: {"type": kind, "required": False} for name, kind in types.items()}
    return JSONResponse({"actions": {"POST": fields}}, headers={"Allow": "GET, POST, OPTIONS"})


@router.options("/v2/{collection}/")
@router.options("/v2/{collection}/{_}/")
def describe_list(collection: str) -> Response:
    if collection not in ("ping", "me", *OF_FILES, *OF_JOBS):
        raise Missing("Not found.")
    fields = {name: {"type": "string"} for name in ["name", *["status"] * (collection in OF_JOBS)]}
    return JSONResponse({"actions": {"GET": fields}}, headers={"Allow": "GET, OPTIONS"})
