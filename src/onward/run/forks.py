"""Looks ahead in a fork, where reading includes or walking a play changes nothing for the run itself."""

import io
import json
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any


def without_effects(work: Callable[[], Any]) -> Any:
    """Return what the function returns, as JSON, or None if it raised. What it prints is dropped."""
    with tempfile.TemporaryFile() as answer:
        if not (pid := os.fork()):
            try:
                sys.stdout = sys.stderr = io.StringIO()
                answer.write(json.dumps(work()).encode())
                answer.flush()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        answer.seek(0)
        return json.loads(answer.read() or "null")
