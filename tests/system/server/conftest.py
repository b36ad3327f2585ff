from contextlib import closing

import pytest

from tests.server.fixtures import new_server, server, shared_server  # noqa: F401
from tests.system.server.cluster import Cluster


@pytest.fixture(scope="session")
def new_database():
    with closing(Cluster("fsync = off")) as cluster:
        yield cluster.new_database
