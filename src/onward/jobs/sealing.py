"""Encrypts whatever could hold a secret, with a key that is kept outside the database."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken

from onward.jobs import home
from onward.workflow.problems import Refused


def to_json(value: Any) -> bytes:
    """The standard library writes the JSON, since it also takes text that is not valid Unicode."""
    return json.dumps(msgspec.to_builtins(value)).encode()


def from_json[T](content: bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(content), kind)


def key_file() -> Path:
    named = os.environ.get("ONWARD_KEY_FILE")
    return Path(named).expanduser().absolute() if named else home.folder() / "secret.key"


class Seal:
    def __init__(self, path: Path) -> None:
        """Read the key, after making it if there is none."""
        self.path = path
        if not path.exists():
            self._create()
        if path.stat().st_mode & 0o077:
            raise Refused(f"other users have access to the key {path}. Run: chmod 600 {path}")
        try:
            self._cipher = Fernet(path.read_bytes().strip())
        except ValueError:
            raise Refused(f"{path} does not hold a key. Restore it from a backup") from None

    def close(self, value: Any) -> bytes:
        return self.encrypt(to_json(value))

    def open[T](self, sealed: bytes, kind: type[T]) -> T:
        return from_json(self.decrypt(sealed), kind)

    def encrypt(self, content: bytes) -> bytes:
        return self._cipher.encrypt(content)

    def decrypt(self, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed)
        except InvalidToken:
            way_out = "Put that key there, or name it in ONWARD_KEY_FILE"
            raise Refused(f"cannot decrypt the stored data: {self.path} is not the key to it. {way_out}") from None

    def _create(self) -> None:
        draft = self.path.with_name(f"{self.path.name}.draft")
        with home.locked(home.folder() / "key.lock"):
            if not self.path.exists():
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb", buffering=0) as file:
                    file.write(Fernet.generate_key())
                    os.fsync(file)
                draft.replace(self.path)
