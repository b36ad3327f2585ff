"""Every command in the manual is run, and prints what is shown. Those that need PostgreSQL are in tests/system."""

from contextlib import closing

import pytest

from tests.manual.output import fits
from tests.manual.pages import PAGES
from tests.manual.reader import Reader, needs_a_database


@pytest.mark.parametrize("page", [page for page in PAGES if page.commands and not needs_a_database(page)], ids=str)
def test_a_pages_commands_work_in_their_order(page, project):
    with closing(Reader(project)) as reader:
        reader.read(page)


@pytest.mark.parametrize(
    ("command", "shown", "complaint"),
    [
        ("onward jobs --no-such-flag", "", "unrecognized arguments"),
        ("onward serve --no-such-flag", "", "unrecognized arguments"),
        ("make no-such-target", "", "No rule to make"),
        ("onward handlers list", "Nothing is owed.", "It printed:\nNo handler is owed"),
    ],
)
def test_a_command_that_does_not_work_as_shown_is_noticed(command, shown, complaint, project):
    with pytest.raises(AssertionError, match=complaint):
        Reader(project).type(command, shown)


PRINTED = "Run 1234567 in /tmp/a: 3 tasks\n\n  0.2 slow\n  0.1 quick\nDone (key abc)\n"


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("Run 7654321 in /srv/ops: 3 tasks\n1.5 quick\n1.25   slow\nDone (key …)", True),
        ("...\nDone (key abc)\n...", True),
        ("Run 7654321 in /srv/ops: 4 tasks\n...", False),
        ("Done (key abc)", False),
        ("...\nDone", False),
        ("...\nDone (key …)\n...\nRun …\n...", False),
        ("Run …\nDone (key …)", False),
    ],
)
def test_shown_output_may_differ_only_in_what_varies(shown, is_right):
    assert fits(shown, PRINTED) == is_right
