"""What `copy` and `template` need to know of their destination, without a module run of its own."""

from __future__ import annotations

import os
import stat

MAX_BYTES = 32 * 1024 * 1024  # The agent's loop waits for the sum.
ABSENT = "absent"


def checksum_at(path: str) -> str | None:
    """Return the SHA-1 of a plain file, or ABSENT. For anything else, only the `stat` module can tell."""
    import hashlib

    try:
        if not stat.S_ISREG((status := os.lstat(path)).st_mode) or status.st_size > MAX_BYTES:
            return None
        with open(path, "rb") as file:
            return hashlib.sha1(file.read(), usedforsecurity=False).hexdigest()
    except FileNotFoundError:
        return ABSENT
    except (OSError, ValueError):
        return None
