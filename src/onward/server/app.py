"""Puts the routes, the guard and the pages together."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.types import ASGIApp

from onward.server import errors, guard, monitoring, sessions
from onward.server.api import approvals, configuration, designer, jobs, operations, session, streams, templates, users
from onward.server.awx import jobs as awx_jobs
from onward.server.awx import root as awx_root
from onward.server.awx import templates as awx_templates
from onward.server.site import Site
from onward.workflow.problems import Refused

PAGES = Path(__file__).with_name("static")
ROUTERS = {
    "/api/v1": [
        each.router
        for each in (session, users, templates, jobs, streams, approvals, designer, configuration, operations)
    ],
    "/api": [awx_root.router, awx_templates.router, awx_jobs.router],
    "": [monitoring.router],
}
DESCRIPTION = (
    "Send a token as `Authorization: Bearer`, or sign in at `POST /api/v1/session` and send its `csrf_token` as "
    f"`{sessions.CSRF_HEADER}` with each change. The subset of AWX's API under `/api/v2/` is not described here."
)


def create(site: Site) -> ASGIApp:
    api = _api()
    api.state.site = site
    return guard.Guard(GZipMiddleware(api, compresslevel=4), site)


def describe() -> dict[str, Any]:
    return _api().openapi()


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add what the guard asks for."""
        described = super().openapi()
        described["components"]["securitySchemes"] = {
            "token": {"type": "http", "scheme": "bearer"},
            "password": {"type": "http", "scheme": "basic"},
            "session": {"type": "apiKey", "in": "cookie", "name": sessions.COOKIE},
        }
        for path, methods in described["paths"].items():
            for method, operation in methods.items():
                if path != "/health" and f"{method.upper()} {path}" not in guard.OPEN:
                    operation["security"] = [{name: []} for name in described["components"]["securitySchemes"]]
        return described


def _api() -> FastAPI:
    api = _Api(
        title="Onward",
        version=version("onward"),
        description=DESCRIPTION,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # Both viewers load their code from another site.
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": errors.Error, "description": "Refused"}},
        generate_unique_id_function=lambda route: route.name,
    )
    api.add_exception_handler(Refused, errors.refused)
    api.add_exception_handler(RequestValidationError, errors.malformed)
    api.add_exception_handler(OSError, errors.out_of_order)
    api.add_exception_handler(HTTPException, errors.by_status)
    api.add_exception_handler(404, _page)
    for prefix, routers in ROUTERS.items():
        for router in routers:
            api.include_router(router, prefix=prefix, include_in_schema=prefix != "/api")
    return api


def _page(request: Request, error: Exception) -> Response:
    """Every path outside the API is one of the built files, or else a view that index.html draws."""
    path = request.scope["path"]
    if path.startswith("/api/") or request.method not in ("GET", "HEAD"):
        return errors.by_status(request, error)
    if path == "/openapi.json":
        return RedirectResponse("/api/v1/openapi.json")
    built = {f"/{file.relative_to(PAGES)}": file for file in PAGES.rglob("*") if file.is_file()}
    file = built.get(path) or (None if path.startswith("/assets/") else built.get("/index.html"))
    if file is None:
        return errors.by_status(request, error)
    is_named_by_content = path.startswith("/assets/")
    return FileResponse(
        file, headers={"Cache-Control": "max-age=31536000, immutable" if is_named_by_content else "no-cache"}
    )
