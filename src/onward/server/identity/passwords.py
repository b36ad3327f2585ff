"""Argon2 hashes, and the limits on guessing."""

import functools
import hashlib
import hmac
import math
import os
import threading
import time
from collections import deque

import argon2

from onward.server.identity.rates import Throttled
from onward.workflow.problems import InvalidField, Refused

SHORTEST, LONGEST = 8, 1024
WINDOW_SECONDS = 300
FAILURES_ALLOWED = {"both": 10, "address": 50, "username": 100}
"""The limit by name alone is high, so that a stranger cannot easily shut a user out."""
KEYS_KEPT = 50_000

_hasher = argon2.PasswordHasher()
_hashing = threading.BoundedSemaphore(2)  # Each hash takes 64 MiB.


def hashed(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise Refused(InvalidField("password", f"must be {SHORTEST} to {LONGEST} characters long"))
    with _hashing:
        return _hasher.hash(password.encode(errors="replace"))


@functools.cache
def _decoy() -> str:
    return _hasher.hash(os.urandom(16))


class Checker:
    def __init__(self) -> None:
        self._failures: dict[tuple[str, ...], deque[float]] = {}
        self._proven: dict[str, bytes] = {}  # By hash. Basic authentication sends the password with each request.
        self._key = os.urandom(32)
        self._lock = threading.Lock()

    def verify(self, address: str, username: str, password: str, stored: str | None) -> bool:
        """An unknown user takes as long as a wrong password."""
        name, given = username.lower()[:200], password.encode(errors="replace")
        keys = [("both", address, name), ("address", address), ("username", name)]
        proof = hmac.digest(self._key, given, hashlib.sha256)
        self._admit(keys)
        if stored and hmac.compare_digest(self._proven.get(stored, b""), proof):
            return True
        with _hashing:
            self._admit(keys)  # Others may have failed while this one waited.
            try:
                _hasher.verify(stored or _decoy(), given)
            except argon2.exceptions.VerificationError:
                self._fail(keys)
                return False
        self._proven[stored or ""] = proof
        return stored is not None

    def _admit(self, keys: list[tuple[str, ...]]) -> None:
        with self._lock:
            full = [times[0] for key in keys if (times := self._failures.get(key)) and len(times) == times.maxlen]
        if (wait := max(full, default=-math.inf) + WINDOW_SECONDS - time.monotonic()) > 0:
            raise Throttled("too many failed sign-ins", wait)

    def _fail(self, keys: list[tuple[str, ...]]) -> None:
        with self._lock:
            for key in keys:
                self._failures[key] = times = self._failures.pop(key, deque(maxlen=FAILURES_ALLOWED[key[0]]))
                times.append(time.monotonic())
            while len(self._failures) > KEYS_KEPT:
                del self._failures[next(iter(self._failures))]
