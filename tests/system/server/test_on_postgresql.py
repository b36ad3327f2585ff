"""The server's tests again, with PostgreSQL as the store and a worker that has a home of its own."""

from tests.server.test_access import *  # noqa: F403
from tests.server.test_awx import *  # noqa: F403
from tests.server.test_credentials import *  # noqa: F403
from tests.server.test_fuzz import *  # noqa: F403
from tests.server.test_jobs import *  # noqa: F403
from tests.server.test_oidc import *  # noqa: F403
from tests.server.test_released_stores import *  # noqa: F403
from tests.server.test_remote import *  # noqa: F403
from tests.server.test_running import *  # noqa: F403
