"""Each quick look at a host against the real module: for its result, and for the host's state afterwards."""

import json
import subprocess
from pathlib import Path

import pytest

from onward.comparison import differences
from tests.support import ANSIBLE, ONWARD, wait_until

PACKAGES = """
mkdir -p /var/lib/dpkg/updates /var/lib/dpkg/info /var/lib/apt/lists/partial /var/cache/apt/archives/partial /srv/repo
mkdir -p /var/log/apt
rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
describe() { printf 'Package: %s\\nArchitecture: %s\\nVersion: 1\\nMaintainer: x\\nDescription: x\\n' "$@"; }
(describe dpkg "$(dpkg --print-architecture)"; echo 'Status: install ok installed'; echo) >/var/lib/dpkg/status
cd /srv/repo
publish() {
    dpkg-deb --build $1 $2 >/dev/null
    (cat $1/DEBIAN/control; echo Filename: ./$2; echo Size: $(stat -c %s $2)
     echo SHA256: $(sha256sum <$2 | cut -c-64); echo) >>Packages
}
for name in manual auto held removed fresh old pinned; do
    mkdir -p $name/DEBIAN $name/etc
    echo x >$name/etc/$name.conf
    echo /etc/$name.conf >$name/DEBIAN/conffiles
    describe $name all >$name/DEBIAN/control
    publish $name $name.deb
done
apt-get update -qq
apt-get install -qq manual auto held removed old pinned
for release in 'old 2' 'pinned 0.5'; do
    set -- $release
    sed -i "s/Version: 1/Version: $2/" $1/DEBIAN/control
    publish $1 $1-$2.deb
done
printf 'Package: pinned\\nPin: version 0.5\\nPin-Priority: 1001\\n' >/etc/apt/preferences.d/pinned
apt-get update -qq
apt-get remove -qq removed
apt-mark auto auto
apt-mark hold held
apt-cache gencaches
touch -d '-2 hours' /var/lib/apt/lists
"""
STATE = "dpkg -l | tail -n +6; apt-mark showauto; ls /etc/*.conf"
SETTLED = [
    {"name": "manual"},
    {"pkg": ["manual", "held"], "state": "present", "install_recommends": "no", "default_release": ""},
    {"name": "manual,held", "update_cache": True, "cache_valid_time": "86400"},
    {"update_cache": "yes", "cache_valid_time": 86400},
    {"name": []},
    {"name": ["manual=1", "old=1", "pinned"]},
    {"name": ["manual", "held"], "state": "latest"},
    {"name": ["fresh", "removed", "unknown"], "state": "absent"},
    {"name": "fresh", "state": "absent", "purge": True},
]
NOT_SETTLED = [
    {"name": "auto"},
    {"name": "manual=1*"},
    {"name": "manual=2"},
    {"name": "manual=1", "state": "latest"},
    {"name": "pinned", "state": "latest"},
    {"name": ["manual", "old"], "state": "latest"},
    {"name": "old=1", "allow_downgrade": True},
    {"name": "man*"},
    {"name": "unknown"},
    {"name": "manual", "no_such_option": 1},
    {"name": "manual", "force": "perhaps"},
    {"name": "removed", "state": "absent", "purge": True},
    {"name": ["manual", "fresh"]},
    {"name": "manual", "state": "absent"},
]


def write_play(project, tasks):
    project.write({"site.yml": json.dumps([{"hosts": "web", "gather_facts": False, "become": True, "tasks": tasks}])})


def under_both(project, hosts, prepare, tasks, state, ignored=()):
    """Run the tasks on two equal hosts, one for each engine. Return Onward's results."""
    write_play(project, [task | {"ignore_errors": True, "environment": {"PYTHONHASHSEED": "0"}} for task in tasks])
    results, states = [], []
    for engine in (ONWARD, ANSIBLE):
        (host := hosts.add()).shell(prepare)
        results.append([entry | {"host": "a"} for entry in project.results("-l", host.name, engine=engine)])
        states.append(host.shell(state))
    found = [(each.place, value) for each in differences(*results) for value in each.values]
    assert [each for each in found if not each[1][0].startswith(ignored)] == []
    assert states[0] == states[1]
    return results[0]


def test_apt_gives_the_modules_result_and_state(project, hosts):
    prepare = PACKAGES + "touch -d '2020-01-01' /var/lib/apt/lists"
    long_valid = [each | {"cache_valid_time": 900_000_000} if "cache_valid_time" in each else each for each in SETTLED]
    tasks = [{"apt": arguments} for arguments in [*long_valid, *NOT_SETTLED]]
    results = under_both(project, hosts, prepare, tasks, STATE, ignored=("stdout", "stderr"))
    assert {entry["status"] for entry in results} == {"ok", "changed", "failed"}


def test_package_facts(project, hosts):
    (result,) = under_both(project, hosts, PACKAGES, [{"package_facts": {}}], STATE)
    assert list(result["result"]["ansible_facts"]["packages"]) == ["auto", "dpkg", "held", "manual", "old", "pinned"]


@pytest.fixture
def spied(host):
    """A host that notes each run of the real apt module."""
    host.shell(PACKAGES + "mkdir /srv/spy; cp -r /usr/lib/python3/dist-packages/apt /srv/spy")
    host.shell('echo \'open("/srv/ran", "a").write("x")\' >> /srv/spy/apt/__init__.py')
    return host


def real_runs(project, host, arguments, *flags):
    host.write("/srv/ran", "")
    environment = {"PYTHONPATH": "/srv/spy"}
    write_play(project, [{"apt": each, "ignore_errors": True, "environment": environment} for each in arguments])
    run = project.run(*flags).succeeded()
    return len(host.read("/srv/ran")), run


def test_the_real_module_runs_only_in_doubt(project, spied):
    assert real_runs(project, spied, SETTLED)[0] == 0
    assert real_runs(project, spied, [{"name": "auto"}], "--check")[0] == 0
    due = [{"update_cache": True}, {"name": "held", "update_cache": True, "cache_valid_time": 60}]
    assert real_runs(project, spied, due, "--check")[0] == 2
    assert real_runs(project, spied, NOT_SETTLED)[0] == len(NOT_SETTLED)


def test_sources_that_apt_cannot_read_fail_as_with_the_module(project, spied):
    spied.write("/etc/apt/sources.list.d/broken.list", "dab nonsense\n")
    assert real_runs(project, spied, [{"name": "manual"}])[1].recap["a"]["ignored"] == 1


def test_a_package_removed_between_runs_is_noticed(project, linger, spied):
    assert real_runs(project, spied, [{"name": "manual"}])[1].recap["a"]["changed"] == 0
    spied.shell("dpkg --remove manual")
    run = real_runs(project, spied, [{"name": "manual"}], "--profile")[1]
    assert (run.start, run.recap["a"]["changed"]) == (("warm", 0, 1), 1)


@pytest.mark.parametrize("how", ["enable", "disable", "mask"])
def test_whether_a_service_is_enabled(project, hosts, how):
    prepare = f"systemctl enable ssh; systemctl {how} ssh"
    tasks = [
        {"systemd_service": {"name": name, "enabled": wanted}}
        for name, wanted in [("ssh", True), ("ssh.service", False)]
    ]
    under_both(project, hosts, prepare, tasks, "find /etc/systemd -name 'ssh*' | sort")


def test_an_unchanged_file_writes_no_debt(project, host):
    tasks = [{"copy": {"content": "x\n", "dest": "/etc/thing"}}, {"lineinfile": {"path": "/etc/thing", "line": "x"}}]
    handlers = [{"name": "Note", "debug": {}}]
    play = {"hosts": "web", "gather_facts": False, "become": True, "handlers": handlers}
    host.write("/etc/thing", "x\n")
    host.shell("mkdir /var/lib/sudo")
    before = host.path("/var/lib").stat().st_mtime_ns
    project.play(json.dumps([play | {"tasks": [task | {"notify": "Note"} for task in tasks]}])).succeeded()
    assert host.path("/var/lib").stat().st_mtime_ns == before


def test_network_facts_with_aliases_and_secondary_addresses(project):
    network = """
        mount -t sysfs sysfs /sys
        ip link add one type veth peer name two; ip link add bare type bridge
        ip addr add 192.0.2.1/24 dev one; ip addr add 192.0.2.2/24 dev one
        ip addr add 198.51.100.1/24 dev two; ip addr add 203.0.113.1/24 dev two label two:x
        ip addr add 2001:db8::1/64 dev two; ip link set lo up
        for device in one two bare; do ip link set $device address 02:00:00:00:00:0$((n += 1)); done
        exec "$@"
    """
    project.write({"site.yml": "- {hosts: a, gather_subset: ['!all', '!min', network]}"})
    inside = ("unshare", "--net", "--mount", "sh", "-ec", network, "-")
    path = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    ours, theirs = (project.results(engine=(*inside, *engine), **path) for engine in (ONWARD, ANSIBLE))
    assert differences(ours, theirs) == []
    assert len(ours[0]["result"]["ansible_facts"]["ansible_all_ipv4_addresses"]) == 4


def test_an_async_job_outlives_its_agent_and_leaves_no_file(project, host):
    job = {"shell": "sleep 1; echo $USER $WORD >/srv/said", "environment": {"WORD": "é'"}, "async": 3, "poll": 0}
    write_play(project, [job])
    assert project.run().succeeded().recap["a"]["changed"] == 1
    wait_until(lambda: not host.processes())
    assert (host.read("/srv/said"), host.logins) == ("root é'\n", 1)
    assert not list(host.root.glob("**/ansible-tmp-*"))


@pytest.fixture
def systemctl(hosts):
    """Runs `systemctl` for `deploy`, whose own systemd has a service and a branch of the control groups."""
    host = hosts.add()
    listings = (["-t", "cgroup2"], ["-t", "cgroup", "-O", "name=systemd"])
    trees = [subprocess.run(["findmnt", "-rno", "TARGET", *each], capture_output=True).stdout for each in listings]
    branches = [Path(tree.decode(), f"onward-test-{host.port}") for tree in b"".join(trees).split()]
    as_deploy = "setpriv --reuid deploy env HOME=/home/deploy XDG_RUNTIME_DIR=/run/user/$(id -u deploy)"
    host.write("/etc/systemd/user/nap.service", "[Service]\nExecStart=/bin/sleep 600\n")
    host.write("/etc/systemd/user/bare.target", "[Unit]\n")
    for branch in branches:
        branch.mkdir()
    try:
        host.shell(f"""
            for branch in {" ".join(map(str, branches))}; do chown -R deploy $branch; echo 0 >$branch/cgroup.procs; done
            mkdir -p /run/systemd/system; install -d -o deploy -m 700 /run/user/$(id -u deploy)
            {as_deploy} /lib/systemd/systemd --user --unit=bare.target >/dev/null 2>&1 &
        """)
        wait_until(lambda: list(host.path("/run/user").glob("*/systemd/private")))
        yield lambda words: host.shell(f"{as_deploy} systemctl --user {words}").strip()
    finally:
        host.power_off()
        for branch in branches:
            subprocess.run(["find", branch, "-depth", "-type", "d", "-delete"], check=True)


def test_a_service_stopped_between_runs_is_noticed(project, linger, systemctl):
    def changed():
        run = project.run("--profile").succeeded()
        return run.start, run.recap["a"]["changed"]

    write_play(project, [{"systemd_service": {"name": "nap", "state": "started", "scope": "user"}, "become": False}])
    assert [changed(), changed()] == [(("cold", 1, 0), 1), (("warm", 0, 1), 0)]
    systemctl("stop nap")
    assert (changed(), systemctl("is-active nap")) == ((("warm", 0, 1), 1), "active")
