"""Workflows as AWX's workflow job templates, and inventories."""

import json
from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ConfigDict, field_validator

from onward.jobs.tables import jobs as job_rows
from onward.server import launching, numbers
from onward.server.awx import jobs, lists
from onward.server.awx.lists import Json
from onward.server.launching import Template
from onward.server.shapes import Anybody, Here, Input, Line, showable, storable
from onward.server.site import Site
from onward.workflow import access, settings, variables
from onward.workflow.access import Actor
from onward.workflow.catalog import Catalog
from onward.workflow.model import Kind, Question, Settings, Workflow
from onward.workflow.problems import Forbidden, InvalidField, Missing, Refused, Unreadable

TEXT_SETTINGS = [name for name in settings.ASK_FLAGS if name != "inventory"]

router = APIRouter(prefix="/v2")


class LaunchRequest(Input):
    model_config = ConfigDict(extra="allow")  # AWX names each field that it does not take.

    extra_vars: dict[str, Any] = {}
    inventory: int | None = None
    limit: Line | None = None
    job_tags: Line | None = None
    skip_tags: Line | None = None
    scm_branch: Line | None = None

    @field_validator("extra_vars", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        try:
            parsed = variables.parse_map(storable(value).encode()) if isinstance(value, str) else value
        except Unreadable as error:
            raise ValueError(f"on line {error.line}, {error}") from None
        return {} if parsed is None else variables.plain(storable(parsed))


@router.get("/inventories/")
def list_inventories(site: Here, actor: Anybody, request: Request) -> Json:
    return lists.of_items(request, _seen_inventories(site, actor))


@router.get("/inventories/{id}/")
def get_inventory(site: Here, actor: Anybody, id: int) -> Json:
    if found := [each for each in _seen_inventories(site, actor) if each["id"] == id]:
        return found[0]
    if id in _inventories(site, site.checkouts().catalog(())).values():
        raise Forbidden(f"you lack the role to see inventory {id}")
    raise Missing(f"there is no inventory {id}")


@router.get("/workflow_job_templates/")
def list_templates(site: Here, actor: Anybody, request: Request) -> Json:
    return lists.of_items(request, [_described(each) for each in launching.visible(site, actor) if not each.form])


@router.get("/workflow_job_templates/{id}/")
def get_template(site: Here, actor: Anybody, id: int) -> Json:
    return _described(_one(site, actor, id))


@router.get("/workflow_job_templates/{id}/survey_spec/")
def get_survey(site: Here, actor: Anybody, id: int) -> Json:
    survey = _workflow(_one(site, actor, id)).survey
    return {"name": "", "description": "", "spec": list(map(_question, survey))} if survey else {}


@router.get("/workflow_job_templates/{id}/workflow_nodes/")
def list_nodes(site: Here, actor: Anybody, request: Request, id: int) -> Json:
    nodes = jobs.linked("workflow_job_template_node", id, _workflow(_one(site, actor, id)))
    return lists.of_items(request, nodes, jobs.NODE_FIELDS)


@router.get("/workflow_job_templates/{id}/workflow_jobs/")
def list_runs(site: Here, actor: Anybody, request: Request, id: int) -> Json:
    name = _one(site, actor, id).about.name
    return jobs.listed(site, actor, request, job_rows.c.kind == Kind.WORKFLOW, job_rows.c.name == name)


@router.get("/workflow_job_templates/{id}/launch/")
def get_prompts(site: Here, actor: Anybody, id: int) -> Json:
    workflow = _workflow(template := _one(site, actor, id))
    needed = [each.name for each in workflow.survey if each.required and each.default is None]
    inventory = workflow.settings.inventory
    defaults = _settings(workflow) | {
        "inventory": {"id": _inventories(site, template.catalog).get(inventory or ""), "name": inventory}
    }
    return _flags(workflow) | {
        "variables_needed_to_start": needed,
        "can_start_without_user_input": not needed,
        "defaults": defaults,
    }


@router.post("/workflow_job_templates/{id}/launch/")
def launch(site: Here, actor: Anybody, id: int, body: LaunchRequest | None = None) -> Response:
    body, template = body or LaunchRequest(), _one(site, actor, id)
    names = {number: name for name, number in _inventories(site, template.catalog).items()}
    given: dict[str, Any] = {name: getattr(body, name) or None for name in TEXT_SETTINGS}
    try:
        unasked = [access.UnaskedSetting(name, "cannot be set at launch") for name in body.model_extra or ()]
        if body.inventory is not None and body.inventory not in names:
            unasked.append(access.UnaskedSetting("inventory", "does not exist"))
        if unasked:
            raise Refused(*unasked)
        job, _ = launching.start(site, actor, id, body.extra_vars, Settings(names.get(body.inventory or 0), **given))
    except Refused as refusal:
        if not all(isinstance(each, InvalidField) for each in refusal.args):
            raise
        return JSONResponse(showable(_by_field(refusal.args)), 400)
    return jobs.created(site, actor, job)


def _by_field(reasons: tuple[InvalidField, ...]) -> Json:
    grouped = defaultdict(list)
    for each in reasons:
        keys = {access.UnaskedSetting: each.field, access.UnaskedVariable: "extra_vars"}
        grouped[keys.get(type(each), "variables_needed_to_start")].append(str(each))
    return dict(grouped)


def _one(site: Site, actor: Actor, number: int) -> Template:
    if (template := launching.one(site, actor, number)).form:
        raise Missing(f"there is no workflow {number}")
    return template


def _workflow(template: Template) -> Workflow:
    assert template.definition
    return template.definition.workflow


def _inventories(site: Site, catalog: Catalog) -> dict[str, int]:
    return numbers.of(site.store, "inventory", catalog.configured.inventories)


def _seen_inventories(site: Site, actor: Actor) -> list[Json]:
    """Only somebody who could choose one sees them."""
    asks = any(
        "inventory" in each.definition.workflow.asks for each in launching.visible(site, actor) if each.definition
    )
    found = _inventories(site, site.checkouts().catalog(())) if asks or actor.is_among([access.DESIGNER]) else {}
    return [lists.resource("inventory", "inventories", number, name) for name, number in found.items()]


def _flags(workflow: Workflow) -> Json:
    return {flag: name in workflow.asks for name, flag in settings.LAUNCH_FLAGS.items()} | {
        "survey_enabled": bool(workflow.survey)
    }


def _settings(workflow: Workflow) -> Json:
    extra_vars = json.dumps(variables.shown(workflow.variables, ()))
    return {name: getattr(workflow.settings, name) for name in TEXT_SETTINGS} | {"extra_vars": extra_vars}


def _described(template: Template) -> Json:
    workflow = _workflow(template)
    related = ("launch", "survey_spec", "workflow_nodes", "workflow_jobs")
    own = {"description": workflow.description, "allow_simultaneous": workflow.allow_simultaneous}
    about = lists.resource("workflow_job_template", "workflow_job_templates", template.id, workflow.name, related)
    return about | own | _flags(workflow) | _settings(workflow)


def _question(question: Question) -> Json:
    default = "\n".join(map(str, question.default)) if question.multiple and question.default else question.default
    return {
        "question_name": question.label,
        "question_description": question.help,
        "variable": question.name,
        "type": question.type,
        "required": question.required,
        "default": "" if default is None else variables.MASK if question.type == "password" else showable(default),
        "min": question.min_length if question.min_value is None else question.min_value,
        "max": question.max_length if question.max_value is None else question.max_value,
        "choices": showable(list(question.choices)),
    }
