import pytest

from tests.system.hosts import Hosts, Image


@pytest.fixture(scope="session")
def image():
    yield (made := Image())
    made.remove()


@pytest.fixture
def hosts(image, project):
    """`hosts.add()` starts a host and puts it in the project's inventory."""
    yield (made := Hosts(image, project))
    made.remove()


@pytest.fixture
def host(hosts):
    """The project's only host, `a`."""
    return hosts.add()
