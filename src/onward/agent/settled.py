"""Cheap looks at the host that prove that a module has nothing to do.

A check returns the module's own unchanged result, or raises Doubt. It never changes the host.
"""

from __future__ import annotations

import importlib
import json

from .doubt import Arguments, Doubt, require

# The file of each module's check. It is compiled when it is first needed.
CHECKS = {"ansible.modules.apt": ".settled_apt", "ansible.modules.dnf": ".settled_dnf"}

# Where these find nothing to change in check mode, a real run finds nothing either and gives the same result.
EXACT_IN_CHECK_MODE = frozenset(
    f"ansible.modules.{name}" for name in "blockinfile file lineinfile replace stat".split()
)
DOUBTFUL_KEYS = frozenset({"failed", "skipped", "warnings"})


def result_of(module: str, parameters: bytes, environment: dict[str, str]) -> bytes | None:
    """Return what the module would print, if it is certain that it would change nothing."""
    if module not in CHECKS:
        return None
    check = importlib.import_module(CHECKS[module], __package__).check
    arguments = json.loads(parameters)["ANSIBLE_MODULE_ARGS"]
    given = {name: value for name, value in arguments.items() if not name.startswith("_ansible_")}
    try:
        require(not arguments.get("_ansible_inject_invocation"))
        return json.dumps(check(given, arguments["_ansible_check_mode"] is True, environment)).encode()
    except (Doubt, OSError):
        return None


def as_trial(module: str, parameters: bytes) -> bytes | None:
    """Return parameters with which the module changes nothing, and finds out whether it would."""
    if module not in EXACT_IN_CHECK_MODE:
        return None
    whole = json.loads(parameters)
    whole["ANSIBLE_MODULE_ARGS"]["_ansible_check_mode"] = True
    return json.dumps(whole).encode()


def changed_nothing(answer: Arguments, output: bytes) -> bool:
    """Return whether a trial's result can stand for the real one."""
    try:
        result = json.loads(output)
    except ValueError:
        return False
    return answer.get("rc") == 0 and result.get("changed") is False and not result.keys() & DOUBTFUL_KEYS
