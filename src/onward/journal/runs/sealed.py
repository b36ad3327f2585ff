"""A journal's file: a version line, then encrypted chunks that are only ever appended.

A chunk is its length, that length's checksum, a nonce, and a pickled list of entries under AES-GCM. Nothing is
unpickled before it has proved to be written with the user's key, at that place of that file.
"""

import contextlib
import fcntl
import hmac
import os
import pickle
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from onward.workflow.problems import Refused

KIND = b"onward-journal "
VERSION = KIND + b"1\n"
SALT, PROOF, NONCE = 16, 8, 12
START = len(VERSION) + SALT + PROOF
_LENGTH = struct.Struct("!II")


class Sealed:
    """An open journal. Whoever has it open holds its lock, which ends with the process and passes to no fork."""

    def __init__(self, fd: int, key: bytes, salt: bytes) -> None:
        self._fd = fd
        self._cipher = AESGCM(hmac.digest(key, b"journal" + salt, "sha256"))
        self._proof = hmac.digest(key, b"proof" + salt, "sha256")[:PROOF]
        self._end = START

    @classmethod
    def create(cls, path: Path, key: bytes) -> Self:
        made = cls(_open_locked(path, os.O_CREAT | os.O_EXCL), key, salt := os.urandom(SALT))
        made._write(VERSION + salt + made._proof, 0)
        return made

    @classmethod
    def open(cls, path: Path, key: bytes) -> Self:
        head = os.pread(fd := _open_locked(path, 0), START, 0)
        opened = cls(fd, key, head[len(VERSION) : -PROOF])
        if len(head) == START and head.startswith(VERSION) and head.endswith(opened._proof):
            return opened
        opened.close()
        if len(head) == START and head.startswith(VERSION):
            raise Refused("its journal was written with another key")
        if head.startswith(KIND) and len(head) == START:
            raise Refused("its journal was written by another release of Onward")
        raise Refused("its journal is damaged")

    def chunks(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield the offset and entries of each whole chunk. Appending goes on behind the last one."""
        while found := self._read(self._end):
            yield self._end, found[0]
            self._end = found[1]

    def at(self, offset: int) -> list[Any]:
        found = self._read(offset)
        assert found
        return found[0]

    def drop_cut_off_end(self) -> None:
        os.ftruncate(self._fd, self._end)

    def append(self, entries: list[Any]) -> None:
        nonce = os.urandom(NONCE)
        body = nonce + self._cipher.encrypt(nonce, pickle.dumps(entries), self._end.to_bytes(8))
        self._write(_LENGTH.pack(len(body), _checksum(len(body))) + body, self._end)
        self._end += _LENGTH.size + len(body)

    def sync(self) -> None:
        os.fsync(self._fd)

    def spoil(self) -> None:
        """Keep it from being opened again, under any of its names. This process can still read it."""
        self._write(bytes(START), 0)

    def close(self) -> None:
        os.close(self._fd)

    def _write(self, data: bytes, offset: int) -> None:
        while data:
            written = os.pwrite(self._fd, data, offset)
            data, offset = data[written:], offset + written

    def _read(self, offset: int) -> tuple[list[Any], int] | None:
        if len(head := os.pread(self._fd, _LENGTH.size, offset)) < _LENGTH.size:
            return None
        length, checksum = _LENGTH.unpack(head)
        end = offset + _LENGTH.size + length
        if checksum == _checksum(length):
            if len(body := os.pread(self._fd, length, offset + _LENGTH.size)) < length:
                return None
            if length > NONCE:
                with contextlib.suppress(InvalidTag):
                    return pickle.loads(self._cipher.decrypt(body[:NONCE], body[NONCE:], offset.to_bytes(8))), end
        if self._is_blank_from(end - _LENGTH.size if checksum == _checksum(length) else offset):
            return None
        raise Refused(f"its journal is damaged at byte {offset}")

    def _is_blank_from(self, offset: int) -> bool:
        """After a power cut, a file may have its full length and zeros where its last writes should be."""
        while data := os.pread(self._fd, 1 << 20, offset):
            if data.strip(b"\0"):
                return False
            offset += len(data)
        return True


def _checksum(length: int) -> int:
    return zlib.crc32(length.to_bytes(4))


def _open_locked(path: Path, flags: int) -> int:
    fd = os.open(path, os.O_RDWR | flags, 0o600)
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(fd)
        raise Refused("it is still running, or is being resumed") from None
    return fd


def is_in_use(path: Path) -> bool:
    try:
        os.close(_open_locked(path, 0))
    except Refused:
        return True
    return False
