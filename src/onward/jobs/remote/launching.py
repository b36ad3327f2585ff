"""Works out the launch of a remote template. AWX drops a setting that the template does not prompt for and launches
anyway, so whatever would be dropped is refused here.
"""

import json
from dataclasses import dataclass
from typing import Any

from onward.jobs.model import Order
from onward.jobs.remote.client import Client, Json
from onward.workflow import variables
from onward.workflow.model import Variables
from onward.workflow.problems import Missing, Refused, quoted

PROMPTS = {
    "limit": "limit",
    "job_tags": "tags",
    "skip_tags": "skip_tags",
    "job_type": "job_type",
    "diff_mode": "diff_mode",
    "verbosity": "verbosity",
    "scm_branch": "scm_branch",
    "forks": "forks",
    "timeout": "timeout",
    "job_slice_count": "job_slice_count",
    "inventory": "inventory",
    "credentials": "credential",
}
"""The x of `ask_x_on_launch`, for each setting."""
BY_NUMBER = ("inventory", "credentials")


@dataclass(frozen=True)
class Request:
    path: str
    body: Json
    unsent: list[str]


async def prepare(client: Client, order: Order, given: Variables) -> Request:
    template = await _template(client, order.node.target or "")
    prompts = await client.get(f"{template}launch/")
    defaults = prompts.get("defaults") or {}
    wanted: Json = {name: getattr(order.settings, name) for name in PROMPTS if name not in BY_NUMBER}
    if order.settings.inventory:
        wanted["inventory"] = (await _one(client, "inventories", order.settings.inventory))["id"]
    if order.settings.credentials:
        own = [await _one(client, "credentials", name) for name in order.settings.credentials]
        wanted["credentials"] = with_default_credentials(own, defaults.get("credentials") or [])
    body = prompted(wanted, prompts)
    allowed = set(given)
    if not prompts.get("ask_variables_on_launch"):
        survey = await client.get(f"{template}survey_spec/") if prompts.get("survey_enabled", True) else {}
        allowed = {question["variable"] for question in survey.get("spec") or ()}
    if sent := {name: _as_data(name, given) for name in given if name in allowed}:
        body["extra_vars"] = sent
    return Request(f"{template}launch/", body, sorted(given.keys() - allowed))


def prompted(wanted: Json, prompts: Json) -> Json:
    """Return the settings to send, or refuse those that would be dropped."""
    defaults = prompts.get("defaults") or {}
    body, dropped = {}, []
    for name, value in wanted.items():
        if value is not None and prompts.get(f"ask_{PROMPTS[name]}_on_launch"):
            body[name] = value
        elif value is not None and _plain(name, value) != _plain(name, defaults.get(name)):
            dropped.append(f"{name} (ask_{PROMPTS[name]}_on_launch)")
    if dropped:
        raise Refused(f"the remote template does not prompt for {', '.join(dropped)}, so it would run without")
    return body


def _plain(name: str, value: Any) -> Any:
    """Return a setting in the form in which two can be compared."""
    if isinstance(value, list):
        return sorted(_plain(name, each) for each in value) or None
    if isinstance(value, dict):
        return value.get("id")
    return None if (name, value) in [("job_type", "run"), ("job_slice_count", 1)] else value or None


def with_default_credentials(own: list[Json], defaults: list[Json]) -> list[int]:
    """AWX refuses a list that leaves out one of the template's credentials without one to take its place."""
    replaced = set(map(_place, own))
    return [each["id"] for each in (*own, *(each for each in defaults if _place(each) not in replaced))]


def _place(credential: Json) -> tuple[object, object]:
    """A job has one credential of a type, and of vault credentials one for each vault id."""
    return credential.get("credential_type"), (credential.get("inputs") or credential).get("vault_id") or None


def _as_data(name: str, given: Variables) -> Any:
    if not given[name].evaluated:
        return given[name].value
    if '"__ansible_vault"' in json.dumps(given[name].value):
        raise Refused(f'"{name}" holds a !vault value, which cannot be sent to a runner')
    return variables.untagged(given[name].value)


async def _template(client: Client, name: str) -> str:
    for kind in "job_templates", "workflow_job_templates":
        if found := await _named(client, kind, name):
            return f"{kind}/{int(found['id'])}/"
    raise Missing(f'the runner "{client.name}" has no job template or workflow "{name}"')


async def _one(client: Client, kind: str, name: str) -> Json:
    if (found := await _named(client, kind, name)) is None:
        raise Refused(f'the runner "{client.name}" has no {quoted([name])} among its {kind}')
    return found


async def _named(client: Client, kind: str, name: str) -> Json | None:
    found = [each async for each in client.each(f"{kind}/", name=name)]
    if len(found) > 1:
        raise Refused(f'the runner "{client.name}" has {len(found)} {kind} named "{name}"')
    return found[0] if found else None
