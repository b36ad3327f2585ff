"""Where Onward keeps its state on the controller."""

import os
from pathlib import Path


def onward_home() -> Path:
    """Return `ONWARD_HOME`, by default `onward` in the user's state folder. It may not exist yet."""
    if home := os.environ.get("ONWARD_HOME"):
        return Path(home).expanduser().absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "onward")
