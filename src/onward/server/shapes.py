"""What the routes of both APIs share: who calls, and the rules for all that comes in and goes out."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints, field_validator

from onward.server.site import Site
from onward.workflow import access, limits
from onward.workflow.access import Actor
from onward.workflow.problems import Forbidden


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _actor(request: Request) -> Actor:
    actor: Actor = request.state.caller.user.actor
    return actor


def with_role(role: str) -> Callable[..., Any]:
    async def check(actor: Anybody) -> Actor:
        if not actor.is_among([role]):
            raise Forbidden(f'this needs the role "{role}"')
        return actor

    return check


Here = Annotated[Site, Depends(_site)]
Anybody = Annotated[Actor, Depends(_actor)]
Designer = Annotated[Actor, Depends(with_role(access.DESIGNER))]
Admin = Annotated[Actor, Depends(with_role(access.ADMIN))]


def storable[T](value: T, depth: int = 0) -> T:
    """Refuse what JSON allows, but a database, a command line or a playbook cannot take."""
    if depth > limits.NESTING:
        raise ValueError(f"it is nested deeper than {limits.NESTING} levels")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            storable(item, depth + 1)
    elif isinstance(value, str) and ("\0" in value or value.encode(errors="replace").decode() != value):
        raise ValueError("it holds a NUL or half a surrogate pair")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it holds a number that is not finite")
    return value


def showable(value: Any) -> Any:
    """Return a playbook's data in a form that strict JSON can carry."""
    if isinstance(value, dict):
        return {showable(key): showable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(showable, value))
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        return storable(value)


class Reply(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


def moment(seconds: Any) -> Any:
    return datetime.fromtimestamp(seconds, UTC) if isinstance(seconds, int | float) else seconds


Time = Annotated[datetime, BeforeValidator(moment)]
Data = Annotated[dict[str, Any], BeforeValidator(showable)]
Line = Annotated[str, StringConstraints(max_length=4096), AfterValidator(storable)]
Name = Annotated[str, Path(min_length=1, max_length=200), AfterValidator(storable)]
