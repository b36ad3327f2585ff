"""Starts a fork server. This imports little, so that a command can do it first and load the store meanwhile."""

import os
import subprocess
import sys
from pathlib import Path

from onward.home import onward_home

type ServerProcess = subprocess.Popen[bytes]


def spawn(root: Path, project: Path) -> ServerProcess:
    """Start the server for playbooks under `root`. A repository without an ansible.cfg uses the project's."""
    environment = os.environ | {"ONWARD_HOME": str(onward_home())}
    if named := environment.get("ANSIBLE_CONFIG"):
        environment["ANSIBLE_CONFIG"] = str(project / os.path.expanduser(named))
    elif not (root / "ansible.cfg").exists() and (project / "ansible.cfg").exists():
        environment["ANSIBLE_CONFIG"] = str(project / "ansible.cfg")
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "onward.jobs.processes.server"],
        cwd=root,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the command, which decides how jobs stop.
    )
