"""Prepares a launch. Whatever can be refused is refused here, before there is a job."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from onward.jobs import environment
from onward.jobs.model import Submission
from onward.jobs.sources import repositories
from onward.jobs.sources.project import Checkouts
from onward.workflow import access, answers, files, targets
from onward.workflow.catalog import Catalog
from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Form, Launch, Library, Settings, Workflow
from onward.workflow.problems import Refused, errors
from onward.workflow.progress import Plan

if TYPE_CHECKING:
    from onward.jobs.store import Store


@dataclass
class Choice:
    """A workflow without errors, and the form by which it is launched, if any."""

    workflow: Workflow
    form: Form | None
    library: Library
    files: tuple[str, ...]
    checkouts: Checkouts
    warnings: list[object] = field(default_factory=list)


def choose(
    folder: Path, reference: str, name: str | None, launched: Settings, *, fetch: bool, jobs: "Store | None" = None
) -> Choice:
    """Find the workflow or form that FILE_OR_NAME stands for."""
    named = (files.label(folder, Path(reference)),) if os.path.isfile(folder / reference) else ()
    checkouts = Checkouts(folder, fetch=fetch, jobs=jobs)
    catalog = checkouts.catalog(named)
    definition, form = catalog.in_file(named[0], name) if named else catalog.launchable(name or reference)
    return checked(catalog, definition, form, launched, named, checkouts)


def checked(
    catalog: Catalog,
    definition: Definition,
    form: Form | None,
    launched: Settings,
    named: tuple[str, ...],
    checkouts: Checkouts,
) -> Choice:
    problems = catalog.problems_around(definition, form) + catalog.problems(definition, launched)
    if errors(problems):
        raise Refused(*problems)
    library = catalog.library(definition)
    warnings = [*problems, *targets.unreached_by(launched, definition.workflow, library)]
    return Choice(definition.workflow, form, library, named, checkouts, warnings)


def prepare(choice: Choice, given: Launch) -> Submission:
    launch = replace(given, files=choice.files, form=choice.form)
    plan = Plan(
        choice.workflow, answers.answered(launch, choice.workflow), targets.digest(choice.workflow, choice.library)
    )
    reached = targets.walk(choice.workflow, launch.settings, choice.library)
    pulled = targets.pulled(choice.workflow, choice.library)
    for repository, ref in dict.fromkeys(filter(None, (targets.revision(*each, choice.library) for each in reached))):
        if repository.name not in pulled:
            with suppress(Refused):  # A node that needs it tries again, and says what is wrong.
                choice.checkouts.folder(repository, ref)
    folder = choice.checkouts.project
    own_commit = {"project": commit} if (commit := repositories.project_commit(folder)) else {}
    return Submission(
        str(folder),
        plan,
        choice.library,
        choice.checkouts.commits | own_commit,
        access=access.of_launch(choice.workflow, choice.form),
        credentials=choice.form.credentials if choice.form else {},
        url=environment.public_url(),
    )
