"""Where Onward keeps its state on the controller."""

import os
from pathlib import Path


def onward_home() -> Path:
    """Return `ONWARD_HOME`, by default `onward` in the user's state folder. It may not exist yet."""
    if home := os.environ.get("ONWARD_HOME"):
        return Path(home).expanduser().absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "onward")


def cache_folder(name: str) -> str | None:
    """Return a folder for what can be made again, or None if there is none that only this user can write."""
    parent = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "onward-controller")
    try:
        os.makedirs(parent, 0o700, exist_ok=True)
        if (status := os.lstat(parent)).st_uid != os.geteuid() or status.st_mode & 0o077:
            return None
        os.makedirs(folder := os.path.join(parent, name), exist_ok=True)
    except OSError:
        return None
    return folder


def database_url() -> str | None:
    """Return the PostgreSQL URL in `ONWARD_DATABASE`, if the state is kept there."""
    return os.environ.get("ONWARD_DATABASE") or None
