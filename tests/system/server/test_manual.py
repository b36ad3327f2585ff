from contextlib import closing

import pytest

from tests.manual.pages import PAGES
from tests.manual.reader import Reader, needs_a_database


@pytest.mark.parametrize("page", list(filter(needs_a_database, PAGES)), ids=str)
def test_a_pages_commands_work_on_postgresql(page, project, new_database):
    with closing(Reader(project, new_database())) as reader:
        reader.read(page)
