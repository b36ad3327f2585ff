"""Packs module code for the hosts.

The core bundle holds all of ansible-core's modules and `module_utils`, so they need no search for imports.
Any other module gets a bundle of what it adds to that.
"""

import functools
import hashlib
import io
import os
import re
import sys
import types
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ansible import release
from ansible._internal._ansiballz._builder import ExtensionManager
from ansible._internal._datatag._tags import Origin
from ansible.executor import module_common
from ansible.plugins.loader import module_utils_loader

from onward.upstream import plugins

type Files = dict[str, bytes]

# These leave no state in the interpreter, so one worker can run them one after another.
REUSABLE = frozenset(
    "blockinfile command copy file find getent group lineinfile ping pip replace setup slurp stat systemd "
    "systemd_service user".split()
)

_TOP_LEVEL_IMPORT = re.compile(rb"^(?:from|import) ([\w.]+)", re.MULTILINE)
_PACKAGE = f"__version__ = {release.__version__!r}\n__author__ = {release.__author__!r}\n"


@dataclass(frozen=True)
class CodeBundle:
    digest: str
    files: Files | None = field(repr=False)  # None for the core bundle, which every process can read for itself.

    def archive(self) -> bytes:
        return _zip(self.files) if self.files else _core_archive()


@dataclass(frozen=True)
class Module:
    name: str  # What Python imports it as.
    bundle: CodeBundle
    interpreter: str
    profile: str
    preload: list[str]
    overrides_core: bool = False
    reusable: bool = False


def _zip(files: Files) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


def _digest(files: Files) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(b"%s\0%d\0" % (name.encode(), len(content)))
        digest.update(content)
    return digest.hexdigest()[:32]


def _core_files() -> Files:
    files = {"ansible/__init__.py": _PACKAGE.encode()}
    for package in ("module_utils", "modules"):
        for folder, children, names in os.walk(plugins.CORE_FOLDER + package):
            children[:] = set(children) - {"__pycache__", "csharp", "powershell"}
            for name in names:
                with open(f"{folder}/{name}", "rb") as file:
                    files[f"ansible/{folder.removeprefix(plugins.CORE_FOLDER)}/{name}"] = file.read()
    return files


@functools.cache
def _core_archive() -> bytes:
    return _zip(_core_files())


@functools.cache
def core() -> CodeBundle:
    return CodeBundle(_digest(_core_files()), None)


_modules: dict[tuple[str, str], Module | None] = plugins.cache({})


def module(name: str, path: str) -> Module | None:
    """Return how an agent runs the module in this file, or None if it is not a Python module of today's kind."""
    if (name, path) not in _modules:
        _modules[name, path] = _describe(name, path)
    return _modules[name, path]


def read_ahead() -> None:
    """For the keeper."""
    core()
    for name in REUSABLE | {"apt", "dnf"}:
        _builtin(f"{plugins.CORE_FOLDER}modules/{name}.py")


def _interpreter_of(source: bytes) -> str | None:
    """Return None for a module that is not Python of today's kind."""
    if module_common._is_binary(source) or not module_common.NEW_STYLE_PYTHON_MODULE_RE.search(source):
        return None
    interpreter, arguments = module_common._extract_interpreter(source)
    return None if arguments or module_common.REPLACER in source else interpreter or "/usr/bin/python"


@functools.cache
def _builtin(path: str) -> Module | None:
    if not (interpreter := _interpreter_of(source := Path(path).read_bytes())):
        return None
    name = Path(path).stem
    preload = _worth_preloading(source)
    return Module(f"ansible.modules.{name}", core(), interpreter, "legacy", preload, reusable=name in REUSABLE)


def _describe(name: str, path: str) -> Module | None:
    overrides_core = _core_is_overridden()
    if path.startswith(f"{plugins.CORE_FOLDER}modules/") and not overrides_core:
        return _builtin(path)
    if not (interpreter := _interpreter_of(source := Path(path).read_bytes())):
        return None
    try:
        import_name = module_common._get_ansible_module_fqn(path)
    except ValueError:
        import_name = f"ansible.legacy.{name}"
    files, profile = _collect(name, import_name, path, source, whole=overrides_core)
    preload = [] if overrides_core else _worth_preloading(source)
    return Module(import_name, CodeBundle(_digest(files), files), interpreter, profile, preload, overrides_core)


def _worth_preloading(source: bytes) -> list[str]:
    """Other libraries are left to each worker: they may keep singletons, or be installed during the run."""
    names = dict.fromkeys(match.decode() for match in _TOP_LEVEL_IMPORT.findall(source))
    standard = sys.stdlib_module_names - {"antigravity", "this"}
    return [name for name in names if name.startswith("ansible.module_utils.") or name.partition(".")[0] in standard]


def _core_is_overridden() -> bool:
    """Return whether a `module_utils` folder of the user's replaces or extends a part of ansible-core's."""

    def entries(folder: str) -> set[str]:
        return {name.removesuffix(".py") for name in os.listdir(folder) if not name.startswith("__")}

    folders = [path for path in module_utils_loader._get_paths(subdirs=False) if os.path.isdir(path)]
    theirs = {name for folder in folders if not folder.startswith(plugins.CORE_FOLDER) for name in entries(folder)}
    return bool(theirs and theirs & entries(plugins.CORE_FOLDER + "module_utils"))


def _collect(name: str, import_name: str, path: str, source: bytes, whole: bool) -> tuple[Files, str]:
    """Return the files that ansible-core would send; unless `whole`, without those of the core bundle."""
    files: Files = {}
    archive = types.SimpleNamespace(
        compression=zipfile.ZIP_STORED,
        namelist=files.keys,
        writestr=lambda info, content: files.update({info.filename: bytes(content)}),
    )
    parse = module_common._compile_module_ast

    def parse_outside_core(module_name: str, content: bytes) -> Any:
        origin = Origin.get_tag(content)
        in_core = origin and origin.path and os.path.normpath(origin.path).startswith(plugins.CORE_FOLDER)
        return parse(module_name, b"" if in_core and not whole else content)

    now, extensions = datetime.now(UTC), ExtensionManager()
    module_common._compile_module_ast = parse_outside_core
    try:
        metadata = module_common.recursive_finder(
            name, import_name, Origin(path=path).tag(source), archive, now, extensions
        )
    finally:
        module_common._compile_module_ast = parse
    module_common._add_module_to_zip(archive, now, import_name, source, path, extensions)
    if not whole:
        files = {name: content for name, content in files.items() if not _is_core_file(name)}
        # A module that respawns under another interpreter has only this bundle on its path.
        for package, preface in (("ansible", _PACKAGE), ("ansible/module_utils", "")):
            sibling = "/.." * (package.count("/") + 2) + f"/{core().digest}/{package}"
            files[f"{package}/__init__.py"] = f"{preface}__path__.insert(0, __path__[0] + {sibling!r})\n".encode()
    return files, metadata.serialization_profile


def _is_core_file(name: str) -> bool:
    return name.startswith("ansible/") and os.path.exists(plugins.CORE_FOLDER + name.removeprefix("ansible/"))
