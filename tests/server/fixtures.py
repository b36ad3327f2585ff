"""The fixtures of the server's tests. `new_database` decides which store they run on."""

from contextlib import ExitStack, closing

import pytest

from tests.server.support import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, new_database):
    with closing(Server(tmp_path_factory.mktemp("shared"), new_database())) as server:
        yield server.start()


@pytest.fixture
def server(shared_server):
    """A running server with an empty project. Its store holds what earlier tests left."""
    yield shared_server
    admin = shared_server.admin
    for job in admin.read("jobs", status=["pending", "running"], type="workflow_job")["jobs"]:
        admin.post(f"jobs/{job['id']}/cancel")
        admin.ended(job["id"])
    shared_server.reset()


@pytest.fixture
def new_server(tmp_path_factory, new_database):
    """Makes servers of their own, which are not yet started."""
    with ExitStack() as stack:
        yield lambda **variables: stack.enter_context(
            closing(Server(tmp_path_factory.mktemp("own"), new_database(), **variables))
        )
