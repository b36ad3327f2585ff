"""`onward.yml`, and the repositories that workflow files bring along."""

from collections.abc import Iterator

from onward.workflow.formats.entries import Entry, Item
from onward.workflow.model import Library, Repository


def read_configuration(root: Entry) -> Library:
    library = Library(
        inventories={name: path for name, item in _named(root["inventories"]) if (path := _inventory(name, item))},
        repositories={name: each for name, item in _named(root["repositories"]) if (each := _repository(name, item))},
    )
    root.warn_of_unknown_keys()
    return library


def read_project(entry: Entry) -> Repository | None:
    """Return an entry of `projects`, unless it is not in git."""
    name, url = entry["name"].text(), entry["scm_url"].text()
    if name and url and entry["scm_type"].text() in (None, "git"):
        return Repository(name, url, entry["scm_branch"].text())
    return None


def _named(section: Item) -> Iterator[tuple[str, Item]]:
    """Yield a section's items, which are a map by name or a list of maps with `name`."""
    if not section.is_list:
        by_name = section.entry()
        yield from ((name, by_name[name]) for name in by_name.names())
        return
    seen = set()
    for entry in section.entries():
        if name := entry.required("name", f'the entry of "{section.key}"'):
            if name in seen:
                entry.report.error(entry.line, f'repeated name "{name}"')
            seen.add(name)
            yield name, entry.item


def _inventory(name: str, item: Item) -> str | None:
    if item and not item.is_map:
        return item.text()
    entry = item.entry()
    path = entry.required("path", f'the inventory "{name}"')
    entry.warn_of_unknown_keys("name", "description")
    return path


def _repository(name: str, item: Item) -> Repository | None:
    if item and not item.is_map:
        return Repository(name, url) if (url := item.text()) else None
    entry = item.entry()
    url = entry["scm_url"].text() or entry.required("url", f'the repository "{name}"')
    branch, holds_workflows = entry.first("branch", "scm_branch").text(), bool(entry["workflows"].flag())
    entry.warn_of_unknown_keys("name", "description")
    return Repository(name, url, branch, holds_workflows) if url else None
