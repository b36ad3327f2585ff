"""Encrypts whatever could hold a secret, with a key that is kept outside the database."""

import json
from pathlib import Path
from typing import Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken

from onward.key import read_key
from onward.workflow.problems import Refused


def to_json(value: Any) -> bytes:
    """The standard library writes the JSON, since it also takes text that is not valid Unicode."""
    return json.dumps(msgspec.to_builtins(value)).encode()


def from_json[T](content: bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(content), kind)


class Seal:
    def __init__(self, path: Path) -> None:
        """Read the key, after making it if there is none."""
        self.path, self.key = path, read_key(path)
        self._cipher = Fernet(self.key)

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
