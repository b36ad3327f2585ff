import os
import sys

import pytest

from tests.workflow.support import STEP, Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("ANSIBLE_", "ONWARD_"))]:
        monkeypatch.delenv(name)
    made = Project(tmp_path / "project", [])
    made.write("step.yml", STEP)
    made.write("ansible.cfg", f"[defaults]\ninterpreter_python = {sys.executable}\nlocalhost_warning = false\n")
    monkeypatch.setenv("SCRATCH", str(made.folder))
    monkeypatch.setenv("ONWARD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ONWARD_LINGER", "0")
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path / "ansible"))
    monkeypatch.setenv("ANSIBLE_REMOTE_TMP", str(tmp_path / "remote"))
    yield made
    for hold in made.folder.glob("hold-*"):
        hold.unlink()
    for process in made.started:
        with process:
            process.kill()
