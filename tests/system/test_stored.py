"""What each release has stored, every later one must list, pay and resume from.

A folder under `stored/` is never edited. It has a project that failed at 'Check' in /srv/shop, and what that left: in
ONWARD_HOME after a local run, and on the host and in the controller's copies after a run over SSH as root. The key was
32 zero bytes. Only the loop's second item had changed.
"""

import base64
import json
import shutil
from pathlib import Path

import pytest

from tests.support import ONWARD, finish

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())
MACHINE = f"{1:032}\n"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request):
    return request.param


def restore(folder, target):
    shutil.copytree(folder, target, copy_function=shutil.copyfile, dirs_exist_ok=True)


def configure(srv):
    for name in ("cart", "search"):
        (srv / f"{name}.conf").write_text(name)


def summary(run):
    return [(debt["host"], debt["handler"], debt["tasks"], debt["kept"]) for debt in json.loads(run.succeeded().out)]


@pytest.mark.parametrize(
    ("command", "log"),
    [
        (["resume", "1711188808"], "announced r7\nrestarted search\n"),
        (["playbook", "-i", "hosts", "site.yml"], "migrated\nannounced r7\nrestarted search\n"),
    ],
    ids=["resume", "playbook"],
)
def test_onward_home(project, stored, command, log):
    home, srv = Path(project.environment["ONWARD_HOME"]), project.scratch
    restore(stored / "home", home)
    restore(stored / "project", srv / "shop")
    configure(srv)
    (home / "secret.key").touch(0o600)
    (home / "secret.key").write_bytes(base64.urlsafe_b64encode(bytes(32)))
    assert summary(project.onward("handlers", "list", "--json")) == [("a", "Restart", ["Configure"], "controller")]
    project.onward("handlers", "release", "--all").succeeded()  # It may be over 30 days old by now.
    in_shop = ["unshare", "--mount", "sh", "-ec", f'mount --bind {srv} /srv; cd /srv/shop; exec "$@"', "-", ONWARD[0]]
    finish(project._start([*in_shop, *command], None, {})).succeeded()
    assert (srv / "log").read_text() == log
    assert summary(project.onward("handlers", "list", "--json")) == []


def test_a_hosts_ledger(project, hosts, stored):
    host = hosts.add(ansible_become=True)
    host.write("/etc/machine-id", MACHINE)
    restore(stored / "host", host.path("/var/lib/onward"))
    configure(host.path("/srv"))
    project.write({"site.yml": (stored / "project/site.yml").read_text()})
    owed = [("a", "Restart", ["Configure"], "host")]
    restore(stored / "copies", first := project.scratch / "first")
    assert summary(project.onward("handlers", "list", "--json", ONWARD_HOME=str(first))) == owed
    assert summary(project.onward("handlers", "list", "--json", "-i", "hosts")) == owed
    project.onward("handlers", "release", "--all", "-i", "hosts").succeeded()
    project.run().succeeded()
    assert (host.read("/srv/log"), host.debts()) == ("migrated\nannounced r7\nrestarted search\n", [])
