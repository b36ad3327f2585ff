"""Turns what a node asks for into what the engine takes."""

import os
from collections.abc import Mapping
from pathlib import Path

from onward.jobs.model import Order, Tree
from onward.jobs.secrets import credentials
from onward.jobs.secrets.credentials import Credential, Login
from onward.workflow import targets
from onward.workflow.model import Library


def inventory_argument(order: Order, library: Library, folder: Path) -> str | None:
    """A path starts in the project folder, or failing that where the playbook runs."""
    source = targets.inventory_source(order.settings, library)
    return str(folder / source) if source and os.path.exists(folder / source) else source


def login_of(order: Order, tree: Tree, stored: Mapping[str, Credential]) -> Login:
    """A node's credentials come before its form's."""
    names = dict.fromkeys([*order.settings.credentials, *tree.credentials.values()])
    return credentials.login([stored[name] for name in names], order.settings.vaults)


def playbook_arguments(order: Order, inventory: str | None, login: Login) -> list[str]:
    """Values are joined to their options, so that none can pass for an option itself."""
    given, template = order.settings, order.node.template
    values = {
        "inventory": inventory,
        "limit": given.limit,
        "tags": given.job_tags,
        "skip-tags": given.skip_tags,
        "forks": given.forks,
        "start-at-task": template and template.start_at_task,
        "user": login.fields.get("username"),
        "become-method": login.fields.get("become_method"),
        "become-user": login.fields.get("become_username"),
    }
    switches = {
        "--check": given.job_type == "check",
        "--diff": given.diff_mode,
        "--become": template and template.become,
        "--force-handlers": template and template.force_handlers,
        "-" + "v" * (given.verbosity or 0): given.verbosity,
    }
    return [
        *(f"--{option}={value}" for option, value in values.items() if value),
        *(switch for switch, is_on in switches.items() if is_on),
        os.path.join(".", order.node.playbook or ""),
    ]
