"""What a user may launch, and the launch. It adds the checks that a command's user, who owns the files, is spared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from onward.jobs import launch, relaunching
from onward.jobs.model import Job, Submission
from onward.server import numbers, visibility
from onward.server.site import Site
from onward.workflow import access, answers
from onward.workflow.access import Actor
from onward.workflow.catalog import Catalog
from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Form, Launch, Question, Settings, Variable, Workflow
from onward.workflow.problems import Forbidden, Missing, Problem, Refused


@dataclass(frozen=True)
class Template:
    """A workflow, or a form with the workflow behind it."""

    id: int
    source: Definition | Form
    definition: Definition | None
    """None if a form's workflow cannot be found."""
    catalog: Catalog

    @property
    def form(self) -> Form | None:
        return self.source if isinstance(self.source, Form) else None

    @property
    def kind(self) -> Literal["form", "workflow"]:
        return "form" if self.form else "workflow"

    @property
    def about(self) -> Form | Workflow:
        return _about(self.source)

    def questions(self) -> list[Question]:
        survey = self.definition.workflow.survey if self.definition else ()
        return answers.to_ask(self.form.fields if self.form else (), survey)

    def problems(self) -> list[Problem]:
        own = [problem for each in self.catalog.forms if each.value is self.form for problem in each.report.problems]
        return own + (self.catalog.problems(self.definition, Settings()) if self.definition else [])


def _about(source: Definition | Form) -> Form | Workflow:
    return source if isinstance(source, Form) else source.workflow


def templates(site: Site, catalog: Catalog) -> list[Template]:
    forms = [each.value for each in catalog.forms]
    behind = [found[0] if len(found := catalog.matching(form.workflow)) == 1 else None for form in forms]
    return [
        *(Template(*each, catalog) for each in zip(_numbers(site, "form", forms), forms, behind, strict=True)),
        *(
            Template(number, each, each, catalog)
            for number, each in zip(_numbers(site, "workflow", catalog.definitions), catalog.definitions, strict=True)
        ),
    ]


def _numbers(site: Site, kind: str, sources: Sequence[Definition | Form]) -> list[int]:
    """A number follows the name, so that it survives a move to another file. Namesakes are told apart by file."""
    named = list(map(_about, sources))
    count = Counter(each.name for each in named)
    keys = [each.name if count[each.name] == 1 else f"{each.name}\n{each.file}" for each in named]
    found = numbers.of(site.store, kind, keys)
    return [found[key] for key in keys]


def visible(site: Site, actor: Actor) -> list[Template]:
    return [each for each in templates(site, site.checkouts().catalog(())) if actor.is_among(each.about.access.roles)]


def one(site: Site, actor: Actor, number: int, catalog: Catalog | None = None) -> Template:
    found = [each for each in templates(site, catalog or site.checkouts().catalog(())) if each.id == number]
    if not found:
        raise Missing(f"there is no workflow or form {number}")
    if not all(actor.is_among(each.about.access.roles) for each in found):
        raise Forbidden(f"you lack the role to launch the workflow or form {number}")
    if len(found) > 1:
        raise Refused(f'{found[0].about.file} defines "{found[0].about.name}" more than once')
    return found[0]


def start(
    site: Site, actor: Actor, number: int, extra_vars: dict[str, Any], settings: Settings
) -> tuple[Job, list[object]]:
    """Return the job and the warnings, or refuse the launch with every failure."""
    checkouts = site.checkouts(fetch=True)
    template = one(site, actor, number, checkouts.catalog(()))
    if template.definition is None:
        raise Refused(*template.problems())
    choice = launch.checked(template.catalog, template.definition, template.form, settings, (), checkouts)
    given = Launch(
        actor.username, answers={name: Variable(value) for name, value in extra_vars.items()}, settings=settings
    )
    failures: list[object] = list(access.overreach(given, choice.workflow, choice.form, choice.library))
    if failures:
        try:
            answers.answered(replace(given, form=choice.form), choice.workflow)
        except Refused as more:
            failures += more.args
        raise Refused(*failures)
    return site.scheduler.submit(launch.prepare(choice, given), site.owner), choice.warnings


def prepare_again(
    site: Site, actor: Actor, job_id: int, from_failed: bool, keep_succeeded: bool, resume: bool
) -> tuple[Submission, list[object]]:
    with site.store.reading() as session:
        job = visibility.job(session, actor, job_id)
    if job.project != str(site.project):
        raise Refused(f"cannot relaunch job {job.id}: it was launched from another folder. Use `onward relaunch` there")
    return relaunching.prepare(site.store, job_id, actor, from_failed, keep_succeeded, resume)
