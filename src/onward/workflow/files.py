"""Reads a project's files into a catalog. This is the package's only I/O."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from onward.workflow import limits
from onward.workflow.catalog import (
    CONFIGURATION,
    INVENTORY_SOURCE_KEYS,
    PROJECT_KEYS,
    TEMPLATE_KEYS,
    WORKFLOW_KEYS,
    Catalog,
)
from onward.workflow.formats import configuration, document
from onward.workflow.formats.entries import Item
from onward.workflow.model import Configuration, Repository
from onward.workflow.problems import Problem, Refused, Report, Unreadable, errors

SUFFIXES = (".yml", ".yaml", ".json")
SECTIONS = (*WORKFLOW_KEYS, *TEMPLATE_KEYS, *PROJECT_KEYS, *INVENTORY_SOURCE_KEYS)


def read_catalog(
    project: Path,
    named: Sequence[str],
    checkout: Callable[[Repository], Path],
    has_credential: Callable[[str], bool] = lambda _: False,
    drafts: Mapping[str, bytes] | None = None,
) -> Catalog:
    """Read the named files, `workflows/`, `forms/` and, through `checkout`, the repositories marked for workflows.

    `drafts` holds unsaved text, by label, that stands in for what is on disk.
    """
    drafts = drafts or {}
    configured, warnings = read_configuration(project, drafts.get(CONFIGURATION))
    catalog = Catalog(lambda path: os.path.exists(project / path), has_credential, configured.library)
    catalog.file_problems += warnings
    unsaved = [
        name for name in drafts if name != CONFIGURATION and ":/" not in name and name.lower().endswith(SUFFIXES)
    ]
    found = [*(project / name for name in (*named, *unsaved)), *_walk(project / "workflows"), *_walk(project / "forms")]
    seen = set()
    for path in found:
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            name = label(project, path)
            _read_file(catalog, path, name, drafts.get(name), is_named=name in named)
    for repository in catalog.configured.repositories.values():
        if repository.holds_workflows:
            _read_repository(catalog, repository, checkout, drafts)
    catalog.resolve()
    return catalog


def label(project: Path, path: Path) -> str:
    """Return the name under which a file is reported and remembered."""
    path = Path(os.path.normpath(project / path))
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def read_bytes(path: Path) -> bytes:
    """Return a file's content, of which one byte past the limit is enough to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Unreadable(1, f"cannot read the file: {error.strerror}") from None


def _walk(folder: Path, depth: int = 0) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            if depth < limits.FOLDER_DEPTH:
                yield from _walk(path, depth + 1)
        elif path.suffix.lower() in SUFFIXES and path.is_file():
            yield path


def _roots(path: Path, draft: bytes | None, report: Report) -> list[Item] | None:
    try:
        roots = document.parse(read_bytes(path) if draft is None else draft)
        return [Item.of(path.name, root, document.line_of(root), report) for root in roots]
    except Unreadable as error:
        report.error(error.line, str(error))
        return None


def read_configuration(project: Path, draft: bytes | None = None) -> tuple[Configuration, list[Problem]]:
    """Return `onward.yml` and its warnings."""
    report, path, configured = Report(CONFIGURATION), project / CONFIGURATION, Configuration()
    if (draft is not None or os.path.exists(path)) and (roots := _roots(path, draft, report)):
        configured = configuration.read_configuration(roots[0].entry())
        if len(roots) > 1:
            report.error(roots[1].line, "there is more than one document")
    if errors(report.problems):
        raise Refused(*dict.fromkeys(report.problems))  # Without it, a name could silently come to mean a path.
    return configured, report.problems


def _read_file(catalog: Catalog, path: Path, name: str, draft: bytes | None, *, is_named: bool) -> None:
    report = Report(name, problems=catalog.file_problems)
    roots = _roots(path, draft, report)
    if roots is None:
        return
    if not roots:
        report.error(1, "the file is empty")
        return
    before = len(catalog.definitions) + len(catalog.forms)
    for root in (root.entry() for root in roots if root.is_map):
        if root.every(*SECTIONS):
            catalog.add_workflows(root, None)
        if root["forms"] or root["workflow"] or (name.startswith("forms/") and not root.every(*SECTIONS)):
            catalog.add_forms(root)
    if is_named and len(catalog.definitions) + len(catalog.forms) == before:
        report.error(roots[0].line, f"the file holds no workflow under {' or '.join(WORKFLOW_KEYS)}, and no form")


def _read_repository(
    catalog: Catalog, repository: Repository, checkout: Callable[[Repository], Path], drafts: Mapping[str, bytes]
) -> None:
    try:
        folder = checkout(repository)
    except Refused as reason:
        Report(CONFIGURATION, problems=catalog.file_problems).warn(1, str(reason))
        return
    prefix = repository_label(repository.name, "")
    # Most files of a repository are playbooks and variables, whose faults are not ours to report.
    paths = [path for path in _walk(folder) if path.resolve().is_relative_to(folder.resolve())]
    names = [f"{prefix}{path.relative_to(folder)}" for path in paths if _mentions_a_section(path)]
    for name in dict.fromkeys([*names, *(name for name in drafts if name.startswith(prefix))]):
        report = Report(name, problems=catalog.file_problems)
        for root in _roots(folder / name.removeprefix(prefix), drafts.get(name), report) or ():
            if root.is_map:
                catalog.add_workflows(root.entry(), repository.name)


def repository_label(repository: str, path: str) -> str:
    return f"{repository}:/{path}"


def _mentions_a_section(path: Path) -> bool:
    content = read_bytes(path)
    return any(section.encode() in content for section in SECTIONS)
