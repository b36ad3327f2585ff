"""Lets `copy` and `template` handle an unchanged file in one round trip.

Their action first asks for the destination's checksum. We answer that it is the source's, and attach that
expectation to the module call that follows. If the agent finds something else it runs nothing and says what
it found, and the action starts again with the truth.
"""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.parsing.vault import is_encrypted_file
from ansible.plugins.action import ActionBase
from ansible.utils.hashing import checksum

from onward.agent.expectations import ABSENT, MAX_BYTES
from onward.upstream import plugins
from onward.upstream.connections import ThroughAgent


class Unexpected(Exception):
    """Nothing was run. The argument is the destination's checksum, ABSENT, or None if that is not known."""


def expectation_of(action: Any) -> dict[str, str] | None:
    """Return what must hold on the host for the action's next module call to be right."""
    expected: dict[str, str] | None = vars(action).get("_expected")
    return expected


def _checksum_to_expect(action: Any, source: str, destination: str) -> str | None:
    connection, arguments = action._connection, action._task.args
    overwrites = boolean(arguments.get("force", True), strict=False) and not arguments.get("raw")
    is_literal = destination.startswith("/") and "$" not in destination
    if not (isinstance(connection, ThroughAgent) and connection.can_use_agent and overwrites and is_literal):
        return None
    try:
        with open(source, "rb") as file:
            is_plain = os.fstat(file.fileno()).st_size <= MAX_BYTES and not is_encrypted_file(file, count=32)
    except OSError:
        return None
    return str(checksum(source)) if is_plain else None


def _expecting_no_change(copy_file: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(copy_file)
    def wrapper(action: Any, source: str, name: str, content: Any, content_file: Any, dest: str, *rest: Any) -> Any:
        path = os.path.join(dest, name) if dest.endswith("/") else dest
        if not (expected := _checksum_to_expect(action, source, path)):
            return copy_file(action, source, name, content, content_file, dest, *rest)
        try:
            _answer_stat(action, expected)
            action._expected = {"path": str(path), "checksum": expected}
            try:
                # Without `content`, its file is kept for a second try. That file's random name is left out too.
                result = copy_file(action, source, name if content is None else "", None, None, dest, *rest)
                action._remove_tempfile_if_content_defined(content, content_file)
                return result
            except Unexpected as unexpected:
                _answer_stat(action, unexpected.args[0])
            action._expected = None
            return copy_file(action, source, name, content, content_file, dest, *rest)
        finally:
            action._expected = None
            _answer_stat(action, None)

    return wrapper


def _answer_stat(action: Any, found: object) -> None:
    vars(action).pop("_execute_remote_stat", None)
    if isinstance(found, str):
        status = {"exists": found != ABSENT, "isdir": False, "islnk": False, "checksum": found}
        action._execute_remote_stat = lambda *args, **kwargs: status


def install() -> None:
    def on_new_action(action_class: Any, /, **options: Any) -> None:
        super(ActionBase, action_class).__init_subclass__(**options)
        file = getattr(sys.modules.get(action_class.__module__), "__file__", None)
        if file == f"{plugins.CORE_FOLDER}plugins/action/copy.py":
            action_class._copy_file = _expecting_no_change(action_class._copy_file)

    ActionBase.__init_subclass__ = classmethod(on_new_action)
