from pathlib import Path

import pytest

from tests.ledger.support import Site


@pytest.fixture
def site(project):
    return Site(project, project.scratch, project.scratch, Path(project.environment["ONWARD_HOME"], "ledger"))
