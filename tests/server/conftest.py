import pytest

from tests.server.fixtures import new_server, server, shared_server  # noqa: F401


@pytest.fixture(scope="session")
def new_database():
    """SQLite needs no setting. tests/system/server runs the same tests on PostgreSQL."""
    return lambda: None
