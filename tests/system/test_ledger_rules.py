"""Every rule of the ledger again, with the debts kept on a host that is reached over SSH."""

import pytest

from tests.ledger.support import Site
from tests.ledger.test_holding import *  # noqa: F403
from tests.ledger.test_leaving import *  # noqa: F403
from tests.ledger.test_paying import *  # noqa: F403


@pytest.fixture
def site(project, hosts):
    host = hosts.add(ansible_become=True)
    hosts.alias("b", host, ansible_become=True)
    return Site(project, host.path("/srv"), "/srv", host.path("/var/lib/onward"))
