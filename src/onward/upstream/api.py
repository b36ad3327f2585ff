"""The names of ansible-core that the rest of Onward uses as they are."""

from typing import Any

from ansible import constants as settings
from ansible import context as _context
from ansible._internal._display_utils import DeferredWarningContext
from ansible._internal._errors._task_timeout import TaskTimeoutError
from ansible._internal._task import PendingChanges, TaskContext, VariableLayer
from ansible._internal._task import UnifiedTaskResult as Result
from ansible._internal._templating._engine import TemplateEngine
from ansible.errors import (
    AnsibleConnectionFailure,
    AnsibleError,
    AnsibleParserError,
    AnsibleTaskError,
    AnsibleUndefinedVariable,
    AnsibleValueOmittedError,
)
from ansible.executor.stats import AggregateStats
from ansible.inventory.host import Host
from ansible.module_utils.datatag import native_type_name
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.utils.display import Display

__all__ = [
    "AggregateStats",
    "AnsibleConnectionFailure",
    "AnsibleError",
    "AnsibleParserError",
    "AnsibleTaskError",
    "AnsibleUndefinedVariable",
    "AnsibleValueOmittedError",
    "DeferredWarningContext",
    "Host",
    "PendingChanges",
    "Play",
    "Result",
    "Task",
    "TaskContext",
    "TaskTimeoutError",
    "TemplateEngine",
    "VariableLayer",
    "boolean",
    "display",
    "flag",
    "native_type_name",
    "settings",
]

display = Display()


def flag(name: str) -> Any:
    """Return a parsed command-line option, by the name that ansible-core gives it."""
    return _context.CLIARGS.get(name)
