"""Every command that the manual shows is run. Those that need PostgreSQL are in tests/system."""

from contextlib import closing

import pytest

from tests.manual.pages import PAGES
from tests.manual.reader import Reader, needs_a_database


@pytest.mark.parametrize("page", [page for page in PAGES if page.commands and not needs_a_database(page)], ids=str)
def test_a_pages_commands_work_in_their_order(page, project):
    with closing(Reader(project)) as reader:
        for command in page.commands:
            reader.type(command)


@pytest.mark.parametrize(
    "command", ["onward jobs --no-such-flag", "onward serve --no-such-flag", "make no-such-target"]
)
def test_a_command_that_does_not_work_is_noticed(command, project):
    with pytest.raises(AssertionError, match="no-such"):
        Reader(project).type(command)
