"""The settled checks of dnf and pip against the real modules."""

import zipfile

from onward.comparison import differences
from tests.support import ANSIBLE
from tests.system.test_settled import under_both, write_play

RPMS = """
mkdir -p /srv/repo /etc/yum.repos.d /etc/dnf/vars; cd /srv/repo
for name in kept fresh; do
    printf 'Name: %s\\nVersion: 1\\nRelease: 1\\nSummary: x\\nLicense: x\\nBuildArch: noarch\\n' $name >$name.spec
    printf '%%description\\n%%files\\n' >>$name.spec
done
rpmbuild --quiet -bb --define '_rpmdir /srv/repo' *.spec
createrepo_c --quiet .
echo 1 >/etc/dnf/vars/releasever
printf '[own]\\nname=own\\nbaseurl=file:///srv/repo\\ngpgcheck=0\\n' >/etc/yum.repos.d/own.repo
printf '[off]\\nname=off\\nenabled=0\\n' >>/etc/yum.repos.d/own.repo
dnf --quiet --assumeyes install kept >/dev/null
dnf --quiet mark remove kept >/dev/null
touch /var/cache/dnf/own-*/repodata/*
"""
RPM_STATE = "rpm --query --all; dnf --quiet history userinstalled"
SETTLED_RPMS = [{"name": "kept"}, {"pkg": ["kept"], "state": "installed", "update_cache": "no", "skip_broken": True}]
OTHER_RPMS = [{"name": "kept-1"}, {"name": "kept", "exclude": "kept"}, {"name": "kept,fresh"}]


def dnf_tasks(all_arguments):
    return [{"dnf": arguments | {"use_backend": "dnf4"}} for arguments in all_arguments]


def test_dnf_gives_the_modules_result_and_state(project, hosts):
    results = under_both(project, hosts, RPMS, dnf_tasks(SETTLED_RPMS + OTHER_RPMS), RPM_STATE)
    assert [entry["status"] for entry in results] == ["ok", "ok", "ok", "failed", "changed"]


def test_the_dnf_module_runs_only_in_doubt(project, linger, host):
    def outcome(preparation):
        """Whether the module ran, which dnf's log shows, and the recap's counter."""
        host.shell(f"{preparation}\nrm -f /var/log/dnf.log")
        recap = project.run().recap["a"]
        return bool(host.read("/var/log/dnf.log")), next(key for key in ("failed", "changed", "ok") if recap[key])

    write_play(project, dnf_tasks(SETTLED_RPMS[:1]))
    assert outcome(RPMS) == (False, "ok")
    assert outcome("rpm --erase kept 2>/dev/null") == (True, "changed")
    assert outcome("touch -d '-3 days' /var/cache/dnf/own-*/repodata/*") == (True, "ok")
    assert outcome("") == (False, "ok")
    assert outcome("sed -i s/enabled=0/baseurl=file:\\\\/nowhere/ /etc/yum.repos.d/own.repo")[0]


WHEELS = {
    "top": ["Provides-Extra: more", "Requires-Dist: base>=1", "Requires-Dist: fresh; extra == 'more'"],
    "base": ["Requires-Dist: unknown; python_version < '3'"],
    "fresh": [],
}
OFFLINE = "rm -rf /etc/xdg/pip; printf '[global]\\nno-index = yes\\nfind-links = /srv\\n' >/etc/pip.conf\n"
VENV = OFFLINE + "python3 -m venv /srv/venv; /srv/venv/bin/pip install --quiet top"
IN_VENV = {"virtualenv": "/srv/venv"}


def offer_wheels(host):
    for name, lines in WHEELS.items():
        with zipfile.ZipFile(host.path(f"/srv/{name}-1-py3-none-any.whl"), "w") as wheel:
            fields = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1", *lines]
            wheel.writestr(f"{name}-1.dist-info/METADATA", "\n".join(fields))
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")


def pip_results(project, tasks, **options):
    write_play(project, [task | {"ignore_errors": True} for task in tasks])
    return project.results(**options)


def ran_pip(entry):
    return "Looking in links" in entry["result"]["stdout"]


def test_pip_gives_the_modules_result_and_runs_only_in_doubt(project, host):
    offer_wheels(host)
    host.shell(VENV)
    settled = [
        {"pip": {"name": ["top>=1,<2", "pip"], **IN_VENV}},
        {"pip": {"name": "Base", "version": "1", "executable": "/srv/venv/bin/pip"}},
        {"pip": {"name": "wheel", "break_system_packages": True}},
    ]
    ours, theirs = pip_results(project, settled), pip_results(project, settled, engine=ANSIBLE)
    assert not any(map(ran_pip, ours)) and all(map(ran_pip, theirs))
    for our, their in zip(ours, theirs, strict=True):
        lines = [line for line in their["result"]["stdout_lines"] if not line.startswith(("Looking in", "Defaulting"))]
        assert our["result"]["stdout_lines"] == lines
    assert all(key.startswith("std") for each in differences(ours, theirs) for key, *_ in each.values)

    host.shell("rm -r /srv/venv/lib/*/site-packages/base-1.dist-info")
    doubtful = [
        ({"pip": {"name": "top", **IN_VENV}}, "changed"),  # What it needs is gone.
        ({"pip": {"name": "top[more]", **IN_VENV}}, "changed"),
        ({"pip": {"name": "top", "version": "2", **IN_VENV}}, "failed"),
        ({"pip": {"name": "top", **IN_VENV}, "register": "read"}, "ok"),
        ({"pip": {"name": "top", **IN_VENV}, "environment": {"PIP_FORCE_REINSTALL": "1"}}, "changed"),
        ({"pip": {"name": "wheel"}}, "failed"),  # The system's Python is externally managed.
    ]
    results = pip_results(project, [task for task, _ in doubtful])
    assert [entry["status"] for entry in results] == [status for _, status in doubtful]
    assert ran_pip(results[3])
