"""A project folder together with its repositories."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from onward.home import database_url
from onward.jobs.secrets.credentials import Credential
from onward.jobs.sources import repositories
from onward.jobs.sources.repositories import Mirror
from onward.workflow import files, targets
from onward.workflow.catalog import Catalog
from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Repository, Settings
from onward.workflow.problems import Problem, Refused, errors

if TYPE_CHECKING:
    from onward.jobs.store import Store


def has(*folders: Path) -> targets.Exists:
    return lambda path: any(os.path.exists(folder / path) for folder in folders)


@dataclass
class Checkouts:
    """The commits that one launch uses. Each repository is fetched at most once for it."""

    project: Path
    commits: dict[str, str] = field(default_factory=dict)
    fetch: bool = False
    jobs: "Store | None" = None
    _fetched: set[str] = field(default_factory=set)
    _credentials: dict[str, Credential | None] = field(default_factory=dict)

    def catalog(
        self, named: Sequence[str], copy: Path | None = None, drafts: Mapping[str, bytes] | None = None
    ) -> Catalog:
        """Read the files of the project, or of a copy of it, and of its repositories."""
        catalog = files.read_catalog(
            copy or self.project, named, self.folder, lambda name: bool(self.credential(name)), drafts
        )
        catalog.has_workers = database_url() is not None
        return catalog

    def credential(self, name: str) -> Credential | None:
        from onward.jobs.secrets.keyring import Keyring  # Checking a project that names no credential needs no store.

        if name not in self._credentials:
            self._credentials[name] = Keyring(self.jobs).find(name)
        return self._credentials[name]

    def mirror(self, repository: Repository) -> Mirror:
        credential = self.credential(repository.credential) if repository.credential else None
        if repository.credential and credential is None:
            raise Refused(f'the repository "{repository.name}" needs the credential "{repository.credential}"')
        return Mirror(repository, self.project, credential)

    def folder(self, repository: Repository, ref: str | None = None) -> Path:
        ref = ref or repository.branch
        mirror, key = self.mirror(repository), repositories.pin_key(repository, ref)
        fetch = self.fetch and repository.name not in self._fetched
        self.commits[key] = mirror.commit(self.commits.get(key, ref), fetch=fetch)
        self._fetched.add(repository.name)
        return mirror.folder_of(self.commits[key])


def check(catalog: Catalog, definition: Definition, launched: Settings) -> list[Problem]:
    """Return a workflow's warnings, or refuse it with all of its problems."""
    problems = catalog.problems(definition, launched)
    if errors(problems):
        raise Refused(*problems)
    return problems
