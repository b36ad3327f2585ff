"""Turns each refusal into a status and a body."""

import logging

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from onward.server.identity.rates import Throttled
from onward.server.sessions import Unknown
from onward.workflow.problems import Conflict, Forbidden, InvalidField, Missing, Problem, Refused, Unavailable

MOST_REASONS = 200

log = logging.getLogger(__name__)


class TooLarge(Refused):
    pass


STATUSES = {Unknown: 401, Forbidden: 403, Missing: 404, Conflict: 409, TooLarge: 413, Throttled: 429, Unavailable: 503}


class FieldError(BaseModel):
    field: str
    message: str


class Error(BaseModel):
    detail: str
    """Every reason, one a line."""
    fields: list[FieldError] = []
    problems: list[Problem] = []


def is_awx(path: str) -> bool:
    return f"{path}/".startswith("/api/") and not f"{path}/".startswith("/api/v1/")


def refused(request: Request, refusal: Exception) -> JSONResponse:
    status, reasons = STATUSES.get(type(refusal), 400), refusal.args
    if isinstance(refusal, Unavailable):
        log.warning("%s", refusal)
        reasons = ("the database cannot be reached just now",)
    headers = {"Retry-After": str(refusal.seconds)} if isinstance(refusal, Throttled) else {}
    return _reply(request, status, reasons, headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {}))


def out_of_order(request: Request, error: Exception) -> JSONResponse:
    """A full disk, or a file that cannot be read. Its path is for the log."""
    assert isinstance(error, OSError)
    log.warning("%s", error)
    return _reply(request, 503, (f"the server cannot use one of its files: {error.strerror}. See its log",), {})


def malformed(request: Request, error: Exception) -> JSONResponse:
    """The input is not echoed, since it may hold a password."""
    assert isinstance(error, RequestValidationError)
    reasons = []
    for each in error.errors():
        place = each["loc"][:1] if each["type"] == "json_invalid" else each["loc"][1:] or each["loc"]
        reasons.append(
            InvalidField(".".join(map(str, place)), f"is not valid: {each['msg'].removeprefix('Value error, ')}")
        )
    return _reply(request, 422, tuple(reasons), {})


def by_status(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    return _reply(request, error.status_code, (error.detail,), dict(error.headers or {}))


def _reply(request: Request, status: int, reasons: tuple[object, ...], headers: dict[str, str]) -> JSONResponse:
    reasons = reasons[:MOST_REASONS]
    detail = _printable("\n".join(map(str, reasons)))
    if is_awx(request.scope["path"]):
        return JSONResponse({"detail": detail}, 400 if status in (409, 422) else status, headers)
    error = Error(
        detail=detail,
        fields=[
            FieldError(field=_printable(each.field), message=_printable(each))
            for each in reasons
            if isinstance(each, InvalidField)
        ],
        problems=[each for each in reasons if isinstance(each, Problem)],
    )
    return JSONResponse(error.model_dump(), status, headers)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
