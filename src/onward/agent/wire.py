"""Frames between controller, agent and worker: two lengths, a JSON object, then raw bytes."""

from __future__ import annotations

import json
import os
import struct
from typing import Any

Header = dict[str, Any]
Frame = tuple[Header, bytes]

MAX_HEADER = 16 * 1024 * 1024
MAX_BODY = 256 * 1024 * 1024
CHUNK = 1024 * 1024  # Files travel in pieces of this size, so that neither end holds a whole one.
HEARTBEAT_SECONDS = 3.0

_LENGTHS = struct.Struct("!II")


class ProtocolError(Exception):
    """The other end sent something that is not a frame, or a frame that is too large."""


def encode(header: Header, body: bytes = b"") -> bytes:
    text = json.dumps(header).encode()
    return _LENGTHS.pack(len(text), len(body)) + text + body


class Decoder:
    """Collects bytes and hands out the frames that are complete."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Frame]:
        buffer = self._buffer
        buffer += data
        frames = []
        while len(buffer) >= _LENGTHS.size:
            header_size, body_size = _LENGTHS.unpack_from(buffer)
            if header_size > MAX_HEADER or body_size > MAX_BODY:
                raise ProtocolError(f"expected a frame, got {bytes(buffer[:80])!r}")
            body_start = _LENGTHS.size + header_size
            end = body_start + body_size
            if len(buffer) < end:
                break
            with memoryview(buffer) as view:
                frames.append((_parse(bytes(view[_LENGTHS.size : body_start])), bytes(view[body_start:end])))
            del buffer[:end]
        return frames


def _parse(text: bytes) -> Header:
    try:
        header = json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"a frame's header is not JSON: {error}") from None
    if not isinstance(header, dict):
        raise ProtocolError("a frame's header is not an object")
    return header


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def read_one(fd: int) -> Frame | None:
    """Block for one frame from a peer that sends no second one unanswered. Return None at end of file."""
    decoder = Decoder()
    while data := os.read(fd, 65536):
        if frames := decoder.feed(data):
            return frames[0]
    return None
