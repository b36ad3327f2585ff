"""A project folder together with its repositories."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onward.jobs import repositories
from onward.jobs.repositories import Mirror
from onward.workflow import files, targets
from onward.workflow.catalog import Catalog
from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Repository, Settings
from onward.workflow.problems import Problem, Refused, errors


def has(*folders: Path) -> targets.Exists:
    return lambda path: any(os.path.exists(folder / path) for folder in folders)


@dataclass
class Checkouts:
    """The commits that one launch uses. Each repository is fetched at most once for it."""

    project: Path
    commits: dict[str, str] = field(default_factory=dict)
    fetch: bool = False
    _fetched: set[str] = field(default_factory=set)

    def folder(self, repository: Repository, ref: str | None = None) -> Path:
        ref = ref or repository.branch
        mirror, key = Mirror(repository, self.project), repositories.pin_key(repository, ref)
        fetch = self.fetch and repository.name not in self._fetched
        self.commits[key] = mirror.commit(self.commits.get(key, ref), fetch=fetch)
        self._fetched.add(repository.name)
        return mirror.folder_of(self.commits[key])


def load(project: Path, named: Sequence[str], commits: Mapping[str, str]) -> Catalog:
    """Read the catalog, with repositories at these commits or else as they were last fetched."""
    return files.read_catalog(project, named, Checkouts(project, dict(commits)).folder)


def check(catalog: Catalog, definition: Definition, launched: Settings) -> list[Problem]:
    """Return a workflow's warnings, or refuse it with all of its problems."""
    problems = catalog.problems(definition, launched)
    if errors(problems):
        raise Refused(*problems)
    return problems
