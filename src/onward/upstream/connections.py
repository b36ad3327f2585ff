"""The connection objects that action plugins get: Ansible's own, with ssh and local going through an agent."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants as C
from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleFileNotFound
from ansible.utils.display import Display

from onward.agent import wire
from onward.transport.route import LinkLost, NotStarted, RequestFailed
from onward.upstream import hooks, plugins
from onward.upstream.routes import PluginRoute

WITH_AGENT = frozenset({"ssh", "local"})
BECOME_WITH_AGENT = frozenset({"sudo", "su"})
STAGING_PREFIX = "/onward-staging-"

display = Display()


class NoAgent(Exception):
    """No agent can run here, so Ansible's own plugin carries the call."""


class ThroughAgent:
    """Mixed into the ssh and local plugins. What an agent cannot do as they would, they still do themselves."""

    become: Any
    transport: str
    _shell: Any
    _play_context: Any
    _options: dict[str, Any]

    staged: dict[str, bytes | Path]  # The files that go with the next module.
    login_python: Callable[[], str | None]

    @property
    def can_use_agent(self) -> bool:
        become_is_known = self.become is None or plugins.builtin_name(self.become) in BECOME_WITH_AGENT
        return become_is_known and plugins.builtin_name(self._shell) == "sh" and not C.DEFAULT_KEEP_REMOTE_FILES

    @property
    def becomes(self) -> bool:
        """Ansible skips `become` for a user who is logged in already."""
        if self.become is None:
            return False
        login = self._options["remote_user"] if self.transport == "ssh" else getattr(self, "default_user", None)
        users = (login, self.become.get_option("become_user"))
        return bool(C.BECOME_ALLOW_SAME_USER or users[0] != users[1] or not any(users))

    def ask_agent(self, route: PluginRoute, ask: Callable[[hooks.Desk], wire.Frame]) -> wire.Frame:
        """Make one call, and turn the transport's errors into Ansible's."""
        try:
            return ask(hooks.current_job.get().desk)
        except NotStarted as error:
            failed_start = error
        except LinkLost as error:
            detail = "<error censored due to no log>" if self._play_context.no_log else error
            raise AnsibleConnectionFailure(f"Lost the connection to the host: {detail}") from None
        except RequestFailed as error:
            raise AnsibleError(f"The host could not carry out the request: {error}") from None
        route.raise_if_final(failed_start, self._play_context.no_log)
        display.vvv(f"No agent can run on this host (exit status {failed_start.status})", host=route.machine)
        raise NoAgent

    def _ask_login_agent(self, request: wire.Header, body: bytes = b"") -> wire.Frame:
        if not self.can_use_agent or not (python := self.login_python()):
            raise NoAgent
        route = PluginRoute.of(self, None, python)
        return self.ask_agent(route, lambda desk: desk.call_agent(route, request, body))

    def _plugin(self) -> Any:
        """Return Ansible's own implementation, which blocks."""
        hooks.isolate()
        return super()

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        if sudoable:  # It may need a terminal or a password, and its output shows whether it had a terminal.
            python = self.login_python() if self.can_use_agent else None
            route = PluginRoute.of(self, self.become if self.becomes else None, python or "")
            hooks.current_job.get().desk.before_direct_call(route, python is not None)
        else:
            request = {"op": "shell", "command": cmd, "environment": {}, "reusable": True, "cwd": self.folder}
            try:
                return split_output(self._ask_login_agent(request, in_data or b""))
            except NoAgent:
                pass
        output: tuple[int, bytes, bytes] = self._plugin().exec_command(cmd, in_data=in_data, sudoable=sudoable)
        return output

    @property
    def folder(self) -> str | None:
        """The working directory of commands, if it is not the one that the login starts in."""
        return getattr(self, "cwd", None)

    def put_file(self, in_path: str, out_path: str) -> None:
        if not os.path.exists(in_path):
            raise AnsibleFileNotFound(f"file or module does not exist: {os.fsdecode(in_path)}")
        if out_path.startswith(STAGING_PREFIX):
            self.staged[os.path.basename(out_path)] = _hold(Path(os.fsdecode(in_path)))
            return
        if self.transport == "local":
            super().put_file(in_path, out_path)  # type: ignore[misc]
            return
        try:
            with open(in_path, "rb") as file:
                display.vvv(f"PUT {os.fsdecode(in_path)} TO {out_path}", host=self._options["host"])
                while (chunk := file.read(wire.CHUNK)) or not file.tell():
                    self._ask_login_agent({"op": "put", "path": out_path, "offset": file.tell() - len(chunk)}, chunk)
                    if not chunk:
                        break
        except NoAgent:
            self._plugin().put_file(in_path, out_path)

    def fetch_file(self, in_path: str, out_path: str) -> None:
        if self.transport == "local":
            super().fetch_file(in_path, out_path)  # type: ignore[misc]
            return
        try:
            chunk = self._ask_login_agent({"op": "get", "path": in_path, "offset": 0})[1]
            display.vvv(f"FETCH {in_path} TO {out_path}", host=self._options["host"])
            with open(out_path, "wb") as file:
                while file.write(chunk) == wire.CHUNK:
                    chunk = self._ask_login_agent({"op": "get", "path": in_path, "offset": file.tell()})[1]
        except NoAgent:
            self._plugin().fetch_file(in_path, out_path)

    def reset(self) -> None:
        hooks.current_job.get().desk.reset_agents(PluginRoute.of(self, None, "").machine)
        self._plugin().reset()


def keeps_ledger(connection: Any) -> bool:
    return isinstance(connection, ThroughAgent) and connection.transport == "ssh" and connection.can_use_agent


def split_output(answer: wire.Frame) -> tuple[int, bytes, bytes]:
    """Return exit status, standard output and standard error. The host is not trusted to send the right types."""
    header, body = answer
    status, size = header.get("rc"), header.get("stdout")
    if not isinstance(status, int) or not isinstance(size, int):
        raise AnsibleConnectionFailure("Lost the connection to the host: its answer is malformed")
    return status, body[:size], body[size:]


def _hold(path: Path) -> bytes | Path:
    """Keep a file's content until the module is called. By then the action has deleted its temporary files."""
    if path.stat().st_size <= wire.CHUNK:
        return path.read_bytes()
    if path.is_relative_to(C.DEFAULT_LOCAL_TMP):
        held = Path(C.DEFAULT_LOCAL_TMP, f"held-{os.urandom(8).hex()}")
        held.hardlink_to(path)
        return held
    return path


def release(staged: dict[str, bytes | Path]) -> None:
    for content in staged.values():
        if isinstance(content, Path) and content.is_relative_to(C.DEFAULT_LOCAL_TMP):
            content.unlink(missing_ok=True)
    staged.clear()


@functools.cache
def _with_agent(plugin_class: type) -> type:
    return type(plugin_class.__name__, (ThroughAgent, plugin_class), {})


def with_agent(connection: Any) -> Any:
    """Return the connection, going through an agent if it is one of Ansible's own ssh and local."""
    if plugins.builtin_name(connection) not in WITH_AGENT:
        return connection
    extended: Any = object.__new__(_with_agent(connection.__class__))
    vars(extended).update(vars(connection), staged={}, login_python=lambda: None)
    return extended
