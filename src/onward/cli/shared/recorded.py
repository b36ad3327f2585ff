"""Runs an engine quietly, and returns each task's result."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onward.upstream import recording

ONWARD = [sys.executable, "-P", "-m", "onward", "playbook"]
ANSIBLE = [os.path.join(sysconfig.get_path("scripts"), "ansible-playbook")]


@dataclass(frozen=True)
class Recorded:
    entries: list[dict[str, Any]]
    exit_code: int
    seconds: float
    errors: str

    @property
    def complaint(self) -> str:
        """Its errors, without the usage and help that surround one about an argument."""
        about_arguments = re.search(r"^[\w -]+: error: (.*)", self.errors, re.MULTILINE)
        return about_arguments[1] if about_arguments else self.errors.strip()


def run(command: list[str], only_looks: bool) -> Recorded:
    """A run that `only_looks` refuses tasks that are not in check mode, and leaves no job to list or resume."""
    with tempfile.TemporaryDirectory(prefix="onward-record-") as folder:
        (record := Path(folder, "record")).touch()
        added = recording.environment(record, only_looks) | {"ONWARD_LINGER": "0"}
        added |= {"ONWARD_HOME": folder} if only_looks else {}
        started = time.monotonic()
        done = subprocess.run(command, env=os.environ | added, capture_output=True, text=True, errors="replace")
        seconds = time.monotonic() - started
        return Recorded(list(map(json.loads, record.read_text().splitlines())), done.returncode, seconds, done.stderr)
