"""Notes which variables and files the running task reads, so that a resume can tell whether it was edited."""

import functools
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from ansible import constants as C
from ansible._internal._templating._jinja_bits import AnsibleContext
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.action import ActionBase
from ansible.plugins.lookup import LookupBase
from ansible.vars.hostvars import HostVarsVars
from jinja2 import FileSystemLoader

from onward.journal.runs.marks import FileMarks
from onward.upstream.limits import MAX_TEXT_BYTES

ABSENT = type("Absent", (), {})  # The value of a variable that is not defined.
ONLY_SEARCH = ("first_found", "fileglob")  # These lookups find a file without reading it.
TEXT_LOOKUPS = ("ansible.builtin.file", "ansible.builtin.template")


class Reads:
    """What one task on one host has read."""

    __slots__ = ("files", "names", "of_others")

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.of_others: set[tuple[str, str]] = set()  # Through `hostvars`.
        self.files: dict[str, bytes] = {}

    def update(self, other: "Reads") -> None:
        self.names |= other.names
        self.of_others |= other.of_others
        self.files.update(other.files)


current: ContextVar[Reads | None] = ContextVar("reads", default=None)
file_marks = FileMarks()
loaded: dict[str, None] = {}  # The playbooks, variable files and inventories that this run has loaded.


def note_variable(name: str) -> None:
    """Every way to a variable's value must call this, also one that does without Jinja."""
    if reads := current.get():
        reads.names.add(name)


def note_file(path: Any) -> None:
    if path and (reads := current.get()):
        path = os.path.abspath(os.fsdecode(path))
        if path not in reads.files and not path.startswith(C.DEFAULT_LOCAL_TMP):
            reads.files[path] = file_marks.of(path)


def _after(owner: Any, method: str, note: Callable[..., object]) -> None:
    """`note` gets the method's result, then its positional arguments."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def noting(*args: Any, **kwargs: Any) -> Any:
        note(result := original(*args, **kwargs), *args)
        return result

    setattr(owner, method, noting)


def _note_found(path: Any, lookup: Any, *_: object) -> None:
    if not lookup.ansible_name.endswith(ONLY_SEARCH) and path and os.path.isfile(path):
        _note_unless_refused(path, is_text=lookup.ansible_name in TEXT_LOOKUPS)


def _note_needle(path: Any, action: Any, folder: Any = None, *_: object) -> None:
    _note_unless_refused(path, is_text=folder in ("templates", "vars"))


def _note_unless_refused(path: Any, is_text: bool) -> None:
    """A text past the limit is about to be refused, which must not wait for its hash."""
    if not (is_text and os.path.isfile(path) and os.path.getsize(path) > MAX_TEXT_BYTES):
        note_file(path)


def _note_loaded(_: object, loader: Any, path: Any = None) -> None:
    if path:
        path = os.fsdecode(path)
        # These two load when a task first asks about a host. It uses their variables, not the files.
        if current.get() is None or "/host_vars/" in path or "/group_vars/" in path:
            loaded[path] = None
        else:
            note_file(path)


def _note_variables() -> None:
    resolve, of_host = AnsibleContext.resolve_or_missing, HostVarsVars.__getitem__

    def resolve_or_missing(context: Any, key: str) -> Any:
        if reads := current.get():
            reads.names.add(key)
        return resolve(context, key)

    def get_item(variables: Any, key: str) -> Any:
        if (reads := current.get()) and isinstance(key, str):
            reads.of_others.add((str(variables._host), str(key)))
        return of_host(variables, key)

    AnsibleContext.resolve_or_missing, HostVarsVars.__getitem__ = resolve_or_missing, get_item


def _note_vars_lookup() -> None:
    def on_new_lookup(lookup_class: Any, /, **options: Any) -> None:
        super(LookupBase, lookup_class).__init_subclass__(**options)
        if lookup_class.__module__.endswith("plugins.lookup.vars"):
            run = lookup_class.run

            def noting(lookup: Any, terms: Any, *args: Any, **kwargs: Any) -> Any:
                for term in terms:
                    note_variable(str(term))
                return run(lookup, terms, *args, **kwargs)

            lookup_class.run = noting

    LookupBase.__init_subclass__ = classmethod(on_new_lookup)


def install() -> None:
    _note_variables()
    _note_vars_lookup()
    _after(ActionBase, "_find_needle", _note_needle)
    _after(LookupBase, "find_file_in_search_path", _note_found)
    _after(DataLoader, "_get_file_contents", _note_loaded)
    _after(DataLoader, "get_real_file", lambda _, loader, path=None, *rest: note_file(path and loader.path_dwim(path)))
    _after(FileSystemLoader, "get_source", lambda found, *_: note_file(found[1]))
