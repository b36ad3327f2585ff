"""Keeps the Python code that Jinja makes of a template on disk, as Python keeps its own in `__pycache__`.

A template may hold a secret. So an entry is named by one hash of the template's text and encrypted with another:
only someone who has the text can find or read it.
"""

import contextlib
import functools
import hashlib
import marshal
import os
import random
import re
import shutil
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

import jinja2
from ansible._internal._templating._jinja_common import _TemplateConfig
from ansible.plugins import loader
from ansible.release import __version__
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from onward.home import cache_folder

MAX_ENTRIES = 20_000
NONCE = 12
_USED_PLUGIN = re.compile(r"environment\.(filters|tests)\['([\w.]+)'\]")


@functools.cache
def _folder() -> str | None:
    return cache_folder(f"templates-{__version__}-{jinja2.__version__}-{sys.implementation.cache_tag}")


def code_of(environment: Any, key: tuple[Any, ...], generate: Callable[[], str]) -> CodeType:
    """Return a template's code. `key` is all that it rests on but filters and tests. `generate` gives its source."""
    digest = hashlib.sha512(ascii((key, _TemplateConfig.allow_embedded_templates)).encode()).digest()
    path, cipher = (folder := _folder()) and f"{folder}/{digest[:16].hex()}", AESGCM(digest[32:])
    with contextlib.suppress(OSError, InvalidTag, ValueError), open(path or "", "rb", buffering=0) as file:
        sealed = file.read()
        plugins, code = marshal.loads(cipher.decrypt(sealed[:NONCE], sealed[NONCE:], None))
        if _are_builtin(plugins):
            return code  # type: ignore[no-any-return]
    source = generate()
    compiled: CodeType = environment._compile(source, "<template>")
    if path and _are_builtin(plugins := _USED_PLUGIN.findall(source)):
        nonce = os.urandom(NONCE)
        _write(path, nonce + cipher.encrypt(nonce, marshal.dumps((plugins, compiled)), None))
    return compiled


def _are_builtin(plugins: list[tuple[str, str]]) -> bool:
    """The code depends on how each filter and test is called, which a user's plugin may change at any time."""
    for kind, name in plugins:
        if "." in name.removeprefix("ansible.builtin."):
            return False
        try:
            plugin = (loader.filter_loader if kind == "filters" else loader.test_loader).get(name)
        except Exception:
            return False
        if plugin and not plugin.ansible_name.startswith("ansible.builtin."):  # Jinja's own have no plugin.
            return False
    return True


def _write(path: str, content: bytes) -> None:
    """A torn entry fails to decrypt, so it needs no lock."""
    folder = os.path.dirname(path)
    with contextlib.suppress(OSError):
        if random.random() < 0.002 and len(os.listdir(folder)) > MAX_ENTRIES:
            shutil.rmtree(folder)
            os.mkdir(folder)
        with open(path, "wb") as file:
            file.write(content)
