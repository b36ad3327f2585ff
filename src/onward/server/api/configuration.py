"""The entries of onward.yml. A change keeps the file's comments, and is refused if the file would not load."""

import re
from typing import Any, Literal

from fastapi import APIRouter
from msgspec.structs import asdict
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from onward.jobs.secrets.keyring import Keyring
from onward.server import schedules
from onward.server.api import designer
from onward.server.api.jobs import Launched, launched
from onward.server.api.templates import LaunchRequest
from onward.server.editing.workspace import Workspace
from onward.server.shapes import Admin, Designer, Here, Input, Line, Name, Reply, Time, showable
from onward.server.site import Site
from onward.workflow import model, variables
from onward.workflow.access import Actor
from onward.workflow.catalog import CONFIGURATION
from onward.workflow.problems import Missing, Refused

router = APIRouter(tags=["configuration"])


class Named(Reply):
    name: str


class InventorySettings(Input):
    path: Line


class RepositorySettings(Input):
    url: Line
    """A login in it reads `$encrypted$`."""
    branch: Line | None = None
    credential: Line | None = None
    workflows: bool = False
    """Read workflows from it."""


class RunnerSettings(Input):
    url: Line
    credential: Line
    api_prefix: Line = "/api/v2/"
    verify_tls: bool = True
    ca_file: Line | None = None


class ScheduleSettings(LaunchRequest):
    workflow: Line
    """The name of a workflow or a form."""
    cron: Line | None = None
    rrule: Line | None = None
    timezone: Line = "UTC"
    enabled: bool = True
    catch_up: int = Field(3600, ge=0, lt=2**31)
    """For how many seconds a time that passed while no server ran is still made up for."""


class WebhookSettings(Input):
    url: Line | None = None
    url_credential: Line | None = None
    credential: Line | None = None
    events: list[Literal["approval", "successful", "failed", "error", "canceled"]] = []
    workflows: list[Line] = []


class Inventory(Named):
    settings: InventorySettings


class Repository(Named):
    settings: RepositorySettings
    commit: str | None
    """As of the last fetch."""
    changes: list[str]
    """The files that were edited and not yet pushed."""


class Runner(Named):
    settings: RunnerSettings


class Schedule(Named):
    settings: ScheduleSettings
    due: Time | None
    last_due: Time | None
    last_job: int | None
    last_problem: str


class Webhook(Named):
    settings: WebhookSettings


class Push(Input):
    message: Line = Field(min_length=1)


class Commit(Reply):
    commit: str


class RunnerCheck(Reply):
    username: str
    """Who the runner takes Onward for."""


@router.get("/inventories")
def list_inventories(site: Here, _: Designer) -> list[Inventory]:
    return [Inventory(name=name, settings=each) for name, each in _entries(site, "inventories").items()]


@router.put("/inventories/{name}", status_code=204)
def set_inventory(site: Here, actor: Admin, name: Name, body: InventorySettings) -> None:
    _change(site, actor, "inventories", name, body)


@router.get("/repositories")
def list_repositories(site: Here, _: Designer) -> list[Repository]:
    copies = {name: designer.working_copy(site, name, with_login=False) for name in _entries(site, "repositories")}
    return [
        Repository(name=name, settings=each, commit=copies[name].known_commit(), changes=copies[name].changes())
        for name, each in _entries(site, "repositories").items()
    ]


@router.put("/repositories/{name}", status_code=204)
def set_repository(site: Here, actor: Admin, name: Name, body: RepositorySettings) -> None:
    _change(site, actor, "repositories", name, body)


@router.post("/repositories/{name}/pull")
def pull_repository(site: Here, actor: Designer, name: Name) -> Commit:
    commit = designer.working_copy(site, name).pull()
    site.record(actor.username, "repository.pull", name, commit)
    return Commit(commit=commit)


@router.post("/repositories/{name}/push")
def push_repository(site: Here, actor: Designer, name: Name, body: Push) -> Commit:
    """Commit every edited file as the user, and push. Answer 409 if one of them has also changed there."""
    commit = designer.working_copy(site, name).push(body.message, actor.username)
    site.record(actor.username, "repository.push", name, commit)
    return Commit(commit=commit)


@router.post("/repositories/{name}/discard", status_code=204)
def discard_edits(site: Here, actor: Designer, name: Name) -> None:
    designer.working_copy(site, name).discard()
    site.record(actor.username, "repository.discard", name)


@router.get("/runners")
def list_runners(site: Here, _: Admin) -> list[Runner]:
    return [Runner(name=name, settings=each) for name, each in _entries(site, "runners").items()]


@router.put("/runners/{name}", status_code=204)
def set_runner(site: Here, actor: Admin, name: Name, body: RunnerSettings) -> None:
    _change(site, actor, "runners", name, body)


@router.post("/runners/{name}/check")
async def check_runner(site: Here, _: Admin, name: Name) -> RunnerCheck:
    """Try the runner's address and credential."""
    from onward.jobs.remote.client import Client

    def connect() -> Client:
        runner = _one(site.configuration().library.runners, name)
        return Client(runner, Keyring(site.store).get(runner.credential), site.project)

    client = await run_in_threadpool(connect)
    try:
        return RunnerCheck(username=(await client.request("GET", "me/", timeout=10))["results"][0]["username"])
    except (LookupError, TypeError, ValueError):
        raise Refused(f'the runner "{name}" does not answer like AWX') from None
    finally:
        await client.close()


@router.get("/schedules")
def list_schedules(site: Here, _: Admin) -> list[Schedule]:
    defined = site.configuration().schedules
    states = schedules.states(site, defined)
    return [
        Schedule.model_validate(states[name]._asdict() | {"settings": _schedule(each)})
        for name, each in defined.items()
        if name in states
    ]


@router.put("/schedules/{name}", status_code=204)
def set_schedule(site: Here, actor: Admin, name: Name, body: ScheduleSettings) -> None:
    _change(site, actor, "schedules", name, body)


@router.post("/schedules/{name}/run", status_code=201)
def run_schedule(site: Here, actor: Admin, name: Name) -> Launched:
    """Launch now what the schedule would. Its next time stays as it is."""
    return launched(site, actor, schedules.start(site, _one(site.configuration().schedules, name), actor.username), [])


@router.get("/webhooks")
def list_webhooks(site: Here, _: Admin) -> list[Webhook]:
    return [Webhook(name=name, settings=each) for name, each in _entries(site, "webhooks").items()]


@router.put("/webhooks/{name}", status_code=204)
def set_webhook(site: Here, actor: Admin, name: Name, body: WebhookSettings) -> None:
    _change(site, actor, "webhooks", name, body)


def _add_removal(section: str, noun: str) -> None:
    @router.delete(f"/{section}/{{name}}", status_code=204, name=f"remove_{noun}")
    def remove(site: Here, actor: Admin, name: Name) -> None:
        _one(_entries(site, section), name)
        _change(site, actor, section, name, None)


for _each in {
    "inventories": "inventory",
    "repositories": "repository",
    "runners": "runner",
    "schedules": "schedule",
    "webhooks": "webhook",
}.items():
    _add_removal(*_each)


def _one[T](entries: dict[str, T], name: str) -> T:
    if name not in entries:
        raise Missing(f'onward.yml has no such entry as "{name}"')
    return entries[name]


def _entries(site: Site, section: str) -> dict[str, Any]:
    configured = site.configuration()
    library = configured.library
    sections: dict[str, dict[str, Any]] = {
        "inventories": {
            name: InventorySettings.model_construct(path=path) for name, path in library.inventories.items()
        },
        "repositories": {name: _repository(each) for name, each in library.repositories.items()},
        "runners": {name: _shaped(RunnerSettings, asdict(each)) for name, each in library.runners.items()},
        "schedules": {name: _schedule(each) for name, each in configured.schedules.items()},
        "webhooks": {name: _shaped(WebhookSettings, asdict(each)) for name, each in library.webhooks.items()},
    }
    return sections[section]


def _shaped[T: BaseModel](shape: type[T], values: dict[str, Any]) -> T:
    """The file was checked when it was read, and a request's limits do not apply to it."""
    fields: dict[str, Any] = {name: values[name] for name in shape.model_fields}
    fields |= {name: list(each) for name, each in fields.items() if type(each) is tuple}
    return shape.model_construct(None, **fields)


def _repository(repository: model.Repository) -> RepositorySettings:
    url = re.sub(r"(?<=^https://)[^/]*@|(?<=^http://)[^/]*@", f"{variables.MASK}@", repository.url)
    return _shaped(RepositorySettings, asdict(repository) | {"url": url, "workflows": repository.holds_workflows})


def _schedule(schedule: model.Schedule) -> ScheduleSettings:
    shown = {"extra_vars": showable(variables.shown(schedule.variables, ()))}
    return _shaped(ScheduleSettings, asdict(schedule) | asdict(schedule.settings) | shown)


def _change(site: Site, actor: Actor, section: str, name: str, wanted: BaseModel | None) -> None:
    """Only the keys that differ are written, so that the others keep their spelling, their tags and their logins."""
    from onward.server.editing import sections

    try:
        text, version = Workspace(site.project).read(CONFIGURATION)
    except Missing:
        text, version = "", None
    current, changes = _entries(site, section).get(name), None
    if wanted is not None:
        given = wanted.model_dump(exclude_defaults=True)
        changes = {key: given.get(key) for key, value in wanted if current is None or getattr(current, key) != value}
    place = designer.Place(path=CONFIGURATION)
    designer.write(site, actor, place, sections.with_entry(text, section, name, changes), version, f"{section}: {name}")
