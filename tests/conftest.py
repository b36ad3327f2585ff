import os

import pytest
from hypothesis import settings

from tests.support import Linger, Project

# No test may depend on its caller's umask or settings, or reach the database that those name.
os.umask(0o022)
for name in [name for name in os.environ if name.startswith(("ANSIBLE_", "ONWARD_"))]:
    del os.environ[name]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=5000, deadline=None, database=None)  # For --hypothesis-profile.
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def linger(project):
    yield (made := Linger(project))
    made.end()


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """A skipped test is a failed one."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
