"""Starts a fork server. This imports little, so that a command can do it first and load the store meanwhile."""

import os
import subprocess
import sys
from pathlib import Path

from onward.home import onward_home

type ServerProcess = subprocess.Popen[bytes]


def configuration(root: Path, project: Path) -> str | None:
    """Return ANSIBLE_CONFIG for playbooks under `root`. A repository without an ansible.cfg uses the project's."""
    if named := os.environ.get("ANSIBLE_CONFIG"):
        return str(project / os.path.expanduser(os.path.expandvars(named)))
    if not (root / "ansible.cfg").exists() and (project / "ansible.cfg").exists():
        return str(project / "ansible.cfg")
    return None


def spawn(root: Path, project: Path) -> ServerProcess:
    environment = os.environ | {"ONWARD_HOME": str(onward_home())}
    if named := configuration(root, project):
        environment["ANSIBLE_CONFIG"] = named
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "onward.jobs.processes.server", project],
        cwd=root,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the command, which decides how jobs stop.
    )
