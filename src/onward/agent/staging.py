"""Folders for the files that travel with one module call, such as the source of a `copy`.

The controller names a folder by a random token and need not know its path, which saves the round trips
that would create it, fix its permissions and remove it.
"""

from __future__ import annotations

import json
import os
import tempfile
from typing import Callable, TypeVar

from .scratch import Scratch, sweep

Folder = TypeVar("Folder")


class Staging:
    def __init__(self, prefix: str, may_create_parent: bool) -> None:
        self._parent, self._prefix = os.path.split(os.path.expanduser(os.path.expandvars(prefix)))
        # Under `become`, creating a shared remote_tmp would lock the login user out of it.
        self._may_create_parent = may_create_parent
        self._folders: dict[str, Scratch] = {}
        self._errors: dict[str, OSError] = {}
        for parent in (self._parent, os.environ.get("TMPDIR") or "/tmp"):
            sweep(parent)

    def new_folder(self) -> str:
        """Return a folder that may outlive the agent, and that the caller must remove."""
        return self._make(lambda parent, prefix: tempfile.mkdtemp(prefix=prefix, dir=parent))

    def _make(self, make: Callable[[str, str], Folder]) -> Folder:
        try:
            if self._may_create_parent:
                os.makedirs(self._parent, 0o700, exist_ok=True)
            return make(self._parent, self._prefix)
        except OSError:
            return make(tempfile.gettempdir(), self._prefix)

    def _folder(self, token: str) -> str:
        if token not in self._folders:
            self._folders[token] = self._make(Scratch)
        return self._folders[token].path

    def append(self, token: str, name: str, data: bytes) -> None:
        """Add to a staged file. Nobody waits for an answer, so a failure is kept for `resolve`."""
        try:
            with open(os.path.join(self._folder(token), name), "ab") as file:
                file.write(data)
            os.chmod(file.name, os.stat(file.name).st_mode | 0o700)
        except OSError as error:
            self._errors.setdefault(token, error)

    def resolve(self, token: str, parameters: bytes) -> bytes:
        """Return the module's JSON parameters with the folder's path in place of its token."""
        if token in self._errors:
            raise self._errors[token]
        return parameters.replace(token.encode(), json.dumps(self._folder(token))[1:-1].encode())

    def remove(self, token: str) -> None:
        self._errors.pop(token, None)
        if token in self._folders:
            self._folders.pop(token).remove()

    def close(self) -> None:
        for token in list(self._folders):
            self.remove(token)
