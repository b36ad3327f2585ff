"""What turns a bare Python interpreter into the agent."""

import functools
import json
import zlib
from pathlib import Path

from onward import agent
from onward.agent.wire import Header

# Everything before this is a login banner, a prompt or a warning. It is split in the command line below,
# so that an error message which quotes the command does not contain it.
READY = b"<onward-agent-ready>\n"

_UNPACK = """
import importlib, json, sys
from importlib.machinery import ModuleSpec

if sys.version_info < (3, 9):
    sys.exit("Python 3.9 or newer is needed")
SOURCES, SETTINGS = json.loads({payload!r})

class Finder:
    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self, is_package="." not in name) if name in SOURCES else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__], module.__name__, "exec"), vars(module))

sys.meta_path.insert(0, Finder())
importlib.import_module("onward_agent.server").main(SETTINGS)
"""


@functools.cache
def sources() -> dict[str, str]:
    files = sorted(Path(agent.__file__).parent.glob("*.py"))
    return {f"onward_agent.{path.stem}".removesuffix(".__init__"): path.read_text("utf-8") for path in files}


@functools.cache
def _program(settings: str) -> bytes:
    return zlib.compress(_UNPACK.format(payload=f"[{json.dumps(sources())}, {settings}]").encode(), 1)


def program(settings: Header) -> bytes:
    """Return the bytes to send once the interpreter has said that it is ready."""
    return _program(json.dumps(settings))


def python_arguments(size: int) -> list[str]:
    """Return the arguments that make Python read a program of this size. One line, for any login shell."""
    statements = [
        "import sys",
        "sys.path[:]=filter(None,sys.path)",  # Root must not import from the folder it happens to start in.
        "import os,zlib",
        'os.isatty(0) and __import__("tty").setraw(0)',
        f'os.write(1,b"{READY[:8].decode()}"+b"{READY[8:-1].decode()}"+bytes([10]))',
        f"exec(zlib.decompress(sys.stdin.buffer.read({size})))",
    ]
    return ["-c", ";".join(statements)]
