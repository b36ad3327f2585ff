"""Hosts for tests: each is a real sshd on a loopback port, with its own processes, accounts, /etc and /var/lib.

A host shares the machine's programs and nothing that a test may change. It needs root. Its accounts are:
`deploy` (sudo without a password), `careful` (sudo with one), `app` (no sudo) and root, each with PASSWORD.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil

from tests.support import wait_until

PASSWORD = "correct horse"
OWN_FOLDERS = ("etc", "home", "root", "run", "srv", "var/cache", "var/lib", "var/log", "var/mail", "var/tmp", "tmp")
SHARED_FOLDERS = ("opt", "usr")  # They are the machine's own, so no test may write to them.
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

SSHD_CONFIG = """
ListenAddress 127.0.0.1
HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
PermitRootLogin yes
PasswordAuthentication yes
KbdInteractiveAuthentication no
UsePAM yes
PrintMotd no
KexAlgorithms curve25519-sha256
MaxStartups 200
MaxSessions 200
Subsystem sftp internal-sftp
"""

ACCOUNTS = f"""
rm -f /etc/sudoers.d/* /etc/ssh/ssh_host_*
for user in deploy careful app; do
    userdel $user 2>/dev/null || true
    useradd --create-home --shell /bin/bash $user
done
printf '%s:{PASSWORD}\\n' root deploy careful app | chpasswd
printf 'deploy ALL=(ALL) NOPASSWD: ALL\\ncareful ALL=(ALL) ALL\\n' >/etc/sudoers.d/tests
sed -i '/pam_loginuid\\|pam_motd/d' /etc/pam.d/sshd
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/host_key
"""


def _in_own_namespaces(root, script):
    """Return the command that runs a script with the folders under `root` in place of the machine's."""
    mounts = "".join(f"mount --no-mtab --no-canonicalize --bind {folder} /{folder}\n" for folder in OWN_FOLDERS)
    mounts += "".join(f"mount --no-mtab --rbind -o ro /{folder} /{folder}\n" for folder in SHARED_FOLDERS)
    namespaces = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return [*namespaces, "sh", "-ec", f"cd {root}\n{mounts}cd /\n{script}"]


class Image:
    """What every host starts from."""

    def __init__(self):
        assert os.geteuid() == 0, "These tests need root. Run them with scripts/test-system."
        self.folder = Path(tempfile.mkdtemp(prefix="onward-hosts-"))
        self.root, self.key = self.folder / "image", self.folder / "key"
        for folder in OWN_FOLDERS:
            (self.root / folder).mkdir(parents=True)
            (self.root / folder).chmod(0o1777 if folder.endswith(("tmp", "srv")) else 0o755)
        (self.root / "run/sshd").mkdir(0o755)
        subprocess.run(["cp", "-a", "/etc/.", self.root / "etc"], check=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        subprocess.run(_in_own_namespaces(self.root, ACCOUNTS), check=True, env={"PATH": PATH})
        shutil.copy(f"{self.key}.pub", self.root / "etc/ssh/authorized_keys")
        (self.root / "etc/ssh/sshd_config").write_text(SSHD_CONFIG)

    def remove(self):
        shutil.rmtree(self.folder)


class Host:
    def __init__(self, image, name, root):
        self.name, self.root = name, root
        self._process = None
        subprocess.run(["cp", "-a", image.root, root], check=True)
        self.path("/etc/machine-id").unlink(missing_ok=True)
        self.write("/etc/machine-id", f"{uuid.uuid4().hex}\n")
        self._reservation = socket.socket()  # Keeps other tests off the port, also while the host is down.
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.boot()

    def path(self, path):
        """Return where the test finds a file of this host. Playbooks can write to /srv as any user."""
        return self.root / path.lstrip("/")

    def read(self, path):
        return self.path(path).read_text() if self.path(path).exists() else ""

    def write(self, path, text):
        self.path(path).write_text(text)

    def shell(self, script):
        """Run a script as root on the host, without ssh, and return its output."""
        command = ["nsenter", "--target", str(self._init.pid), "--mount", "--pid", "sh", "-ec", script]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env={"PATH": PATH}).stdout

    def boot(self):
        self.write("/run/boot_id", f"{uuid.uuid4()}\n")
        self.path("/run/sshd.pid").unlink(missing_ok=True)
        script = f"""
            mount --no-mtab --bind /run/boot_id /proc/sys/kernel/random/boot_id
            /usr/sbin/sshd -p {self.port} -E /var/log/sshd
            sleep infinity || true
        """
        with self.path("/var/log/sshd").open("a") as log:
            self._process = subprocess.Popen(_in_own_namespaces(self.root, script), env={"PATH": PATH}, stderr=log)
        wait_until(lambda: self.read("/run/sshd.pid") or self._process.poll() is not None)
        assert self._process.poll() is None, self.read("/var/log/sshd")
        (self._init,) = psutil.Process(self._process.pid).children()

    def power_off(self):
        """End every process of the host at once."""
        if self._process.poll() is None:
            self._init.send_signal(signal.SIGKILL)
            self._process.wait()

    def reboot(self):
        self.power_off()
        self.boot()

    def remove(self):
        self.power_off()
        self._reservation.close()

    @property
    def logins(self):
        """How many SSH connections the host has accepted."""
        return self.read("/var/log/sshd").count("Accepted ")

    def _living(self):
        for process in self._init.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    yield process, process.name(), " ".join(process.cmdline())

    def sessions(self):
        """Return the sshd processes that serve a connection."""
        return [each for each, name, line in self._living() if name.startswith("sshd") and "listener" not in line]

    def processes(self):
        """Return what runs on the host beside sshd."""
        return [each for each, name, line in self._living() if not name.startswith("sshd") and line != "sleep infinity"]

    def agents(self):
        """Return the agents, without their workers."""
        pythons = [each for each, name, line in self._living() if name.startswith("python") and "onward-" in line]
        pids = {each.pid for each in pythons}
        with contextlib.suppress(psutil.Error):
            return [each for each in pythons if each.ppid() not in pids]
        return self.agents()

    def temporary_files(self):
        folders = ("tmp/*", "var/tmp/*", "root/.ansible/tmp/*", "home/*/.ansible/tmp/*", "var/lib/onward")
        return [path for pattern in folders for path in self.root.glob(pattern)]

    def debts(self, user="root"):
        """Return the files in a user's ledger."""
        folder = self.path("/var/lib/onward" if user == "root" else f"/home/{user}/.local/state/onward/owed")
        return sorted(path for path in folder.glob("*") if path.suffix != ".lock")


class Hosts:
    """Starts hosts, and keeps a project's inventory and known_hosts up to date with them."""

    def __init__(self, image, project):
        self._image, self._project = image, project
        self._folder = Path(tempfile.mkdtemp(dir=image.folder))  # Short enough for ssh's control sockets.
        self._lines = []
        self.all = []
        project.environment["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(self._folder / "cp")

    def add(self, name=None, **variables):
        """Start a host of the group `web`. They are named a, b, c and so on, and log in as `deploy`."""
        name = name or chr(ord("a") + len(self.all))
        self.all.append(host := Host(self._image, name, self._folder / name))
        with (self._folder / "known_hosts").open("a") as known:
            known.write(f"[127.0.0.1]:{host.port} {host.read('/etc/ssh/host_key.pub')}")
        self.alias(name, host, **variables)
        return host

    @property
    def ssh_options(self):
        """For an ssh that Ansible does not start."""
        return f"-F none -o BatchMode=yes -o UserKnownHostsFile={self._folder}/known_hosts -i {self._image.key}"

    def alias(self, name, host, **variables):
        """Give a host one more name in the inventory."""
        pairs = " ".join(f"{key}='{value}'" for key, value in variables.items())
        self._lines.append(f"{name} ansible_port={host.port} {pairs}\n")
        shared = f"""
[web:vars]
ansible_host=127.0.0.1
ansible_user=deploy
ansible_ssh_private_key_file={self._image.key}
ansible_ssh_common_args='-F none -o UserKnownHostsFile={self._folder}/known_hosts'
ansible_python_interpreter=/usr/bin/python3
"""
        self._project.write({"hosts": f"[web]\n{''.join(self._lines)}{shared}"})

    def remove(self):
        for host in self.all:
            host.remove()
        shutil.rmtree(self._folder, ignore_errors=True)  # ssh is removing its control sockets too.
