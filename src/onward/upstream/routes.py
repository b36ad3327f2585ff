"""Starts agents with the command lines that Ansible's own ssh, local and become plugins build."""

import contextlib
import hashlib
import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ansible import constants as C
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader, get_shell_plugin
from ansible.utils.display import Display

from onward.transport import ssh_files
from onward.transport.route import LOCAL, NO_FORWARDING, Command, NotStarted, start_seconds

type Options = dict[str, Any]

display = Display()

# The options of the ssh plugin that do not change how an agent is started.
UNUSED_OPTIONS = frozenset({"pipelining", "use_tty", "ssh_transfer_method"})
SSH_DEBUG = re.compile(rb"debug\d: .*\n?")
REPORT_FORWARDING = f'test -n "$SSH_AUTH_SOCK" || echo "{NO_FORWARDING.decode()}"'


@dataclass(frozen=True)
class PluginRoute:
    """Plain data, so that a task in a process of its own can hand it to the scheduler."""

    key: str = field(repr=False)
    plugin: str = field(compare=False)
    options: Options = field(compare=False, repr=False)
    become_plugin: str | None = field(compare=False)
    become_options: Options = field(compare=False, repr=False)
    executable: str = field(compare=False)
    remote_tmp: str = field(compare=False)
    python: str = field(compare=False)  # A shell command, with any variables that must be set before it starts.

    @classmethod
    def of(cls, connection: Any, become: Any, python: str) -> "PluginRoute":
        options = {name: value for name, value in connection._options.items() if name not in UNUSED_OPTIONS}
        if connection.transport == "ssh":
            options["password"] = options["password"] or connection._play_context.password
        become_name, become_options = (become.ansible_name, dict(become._options)) if become else (None, {})
        fields = (
            connection.transport,
            options,
            become_name,
            become_options,
            connection._play_context.executable,
            connection._shell.get_option("remote_tmp"),
            python,
        )
        return cls(repr(fields), *fields)

    @property
    def machine(self) -> str:
        return f"{self.options['host']}:{self.options['port'] or 22}" if self.plugin == "ssh" else LOCAL

    @property
    def login(self) -> str:
        return str(self.options.get("remote_user") or "")

    @property
    def becomes(self) -> bool:
        return self.become_plugin is not None

    @property
    def timeout(self) -> int:
        return int(self.options.get("timeout") or self.options.get("become_success_timeout") or C.DEFAULT_TIMEOUT)

    @property
    def retries(self) -> int:
        return int(self.options.get("reconnection_retries") or 0)

    @property
    def lasting_key(self) -> str | None:
        """An agent that a password or a key of this run let in would grant more than a ControlPersist socket."""
        secrets = (self.options.get(name) for name in ("password", "private_key", "pkcs11_provider"))
        if self.plugin != "ssh" or any(secrets) or self.become_options.get("become_pass"):
            return None
        words = " ".join(value for value in self.options.values() if isinstance(value, str))
        return hashlib.sha256(ascii((self.key, ssh_files.stamps(words))).encode()).hexdigest()

    @contextlib.contextmanager
    def open(self, python_arguments: list[str], terminal: bool) -> Iterator[Command]:
        staging_prefix = f"{self.remote_tmp}/ansible-tmp-"
        script = f"{self.python} {shlex.join([*python_arguments, staging_prefix])}"
        conversation = _Conversation(None)
        if self.become_plugin:
            become = become_loader.get(self.become_plugin)
            become._options = dict(self.become_options)
            script = become.build_become_command(script, get_shell_plugin("sh", self.executable))
            conversation = _Conversation(become)
        if self.executable:
            script = f"{REPORT_FORWARDING}; {script}"
            script = f"{self.executable} -c {shlex.quote(script)}"
        own_session = C.config.get_config_value("WORKER_SESSION_ISOLATION")
        if self.plugin == "local":
            display.vvv(f"EXEC {script}", host="localhost")
            argv = [C.DEFAULT_EXECUTABLE.split()[0], "-c", script]
            yield Command(argv, own_session=own_session, local_terminal=terminal, converse=conversation)
            return
        with self._ssh(script, terminal) as (argv, popen):
            own_session = own_session or popen.get("start_new_session", False)
            yield Command(argv, popen.get("env"), popen.get("pass_fds", ()), own_session, converse=conversation)

    @contextlib.contextmanager
    def _ssh(self, script: str, terminal: bool) -> Iterator[tuple[list[str], dict[str, Any]]]:
        ssh = connection_loader.get("ansible.builtin.ssh", PlayContext())
        ssh._options, ssh.host = dict(self.options), self.options["host"]
        display.vvv(f"ESTABLISH SSH CONNECTION FOR USER: {self.options['remote_user']}", host=ssh.host)
        # With a terminal, ssh would take "~." in the data for a command.
        arguments = ["-e", "none", "-tt" if terminal else "-T", ssh.host, script]
        argv = ssh._build_command(self.options["ssh_executable"], "ssh", *arguments)
        try:
            popen = ssh._init_shm()
            if sshpass := ssh._sshpass_cmd():
                argv[:0] = sshpass
                popen["pass_fds"] = ssh.sshpass_pipe[:1]
                os.write(ssh.sshpass_pipe[1], f"{self.options['password']}\n".encode())
            words = [os.fsdecode(word) for word in argv]
            display.vvv(f"SSH: EXEC {shlex.join(words)}", host=ssh.host)
            yield words, popen
        finally:
            sys.modules[type(ssh).__module__]._clean_resources(lambda _: None)(ssh)

    def raise_if_final(self, error: NotStarted, no_log: bool) -> None:
        """Raise Ansible's error for a start that failed. After any other, its own plugin may still succeed."""
        if error.status is None:
            output = (error.stdout + error.stderr).decode(errors="replace")
            awaited = "privilege escalation prompt" if self.becomes else "the login"
            raise AnsibleConnectionFailure(
                f"Timeout ({start_seconds(self)}s) waiting for {awaited}: {output}"
            ) from None
        if self.plugin != "ssh":
            return
        has_password = bool(self.options["password"])
        if has_password and self.options["host_key_checking"] and b"Host key verification failed" in error.stderr:
            raise AnsibleError(
                "Using a SSH password instead of a key is not possible because Host Key checking is enabled. "
                "Please add this host's fingerprint to your known_hosts file to manage this host."
            ) from None
        program = b"sshpass" if has_password and self.options["password_mechanism"] == "sshpass" else b"ssh"
        ssh_module = sys.modules[connection_loader.get("ansible.builtin.ssh", class_only=True).__module__]
        try:
            ssh_module._handle_error(
                0, program, (error.status, error.stdout, error.stderr), no_log, self.options["host"]
            )
        except AnsibleError as failure:
            raise failure from None


class _Conversation:
    """Types the become password once, and only at a prompt: one that nobody reads would corrupt the stream."""

    def __init__(self, become: Any) -> None:
        self._become = become
        self._seen = (0, 0)
        self._answered = False

    def __call__(self, stdout: bytes, stderr: bytes) -> bytes | None:
        become = self._become
        if become is None or become.check_success(stdout):
            return None
        streams = [SSH_DEBUG.sub(b"", data[seen:]) for data, seen in zip((stdout, stderr), self._seen, strict=True)]
        new = b"\n".join(streams)
        # A prompt waits on its line. A banner that speaks of passwords has ended its own.
        open_lines = (data.rpartition(b"\n")[2] for data in streams)
        prompted = become.expect_prompt() and any(map(become.check_password_prompt, open_lines))
        if self._answered and (prompted or become.check_incorrect_password(new)):
            raise AnsibleError(f"Incorrect {become.name} password")
        if prompted:
            self._seen, self._answered = (len(stdout), len(stderr)), True
            return f"{become.get_option('become_pass')}\n".encode(errors="surrogateescape")
        if not become.expect_prompt() and become.check_missing_password(new):
            raise AnsibleError(f"Missing {become.name} password")
        return None
