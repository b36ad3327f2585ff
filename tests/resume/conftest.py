import pytest

from tests.resume.support import Job


@pytest.fixture
def job(project):
    return Job(project)
