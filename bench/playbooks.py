"""Times `onward playbook` beside ansible-playbook and Mitogen, in one run. Needs root, for the hosts of bench/fleet.

The peers run with pipelining and SSH connections that stay open. Every engine gets the same forks and, unless
the first run is the subject or is long, one untimed pass. A row counts only if all engines end on the same recap.
"""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

BENCH = Path(__file__).resolve().parent
WORKLOADS = BENCH / "workloads"
FLEET = str(BENCH / "fleet")
SCRIPTS = Path(sysconfig.get_path("scripts"))
MITOGEN = Path(sysconfig.get_path("purelib"), "ansible_mitogen/plugins/strategy")
COMMON = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_SSH_ARGS": "-C -o ControlMaster=auto -o ControlPersist=600s"}
PROXY = f'-o ProxyCommand="{sys.executable} {BENCH}/delay.py %h %p 0.05" -o ControlPath=~/.ansible/delayed-%C'
DELAYED = {"ANSIBLE_SSH_ARGS": f"{COMMON['ANSIBLE_SSH_ARGS']} {PROXY}"}
COLD = {"ONWARD_LINGER": "0"}
ENOUGH_SECONDS = 10  # An engine that has used this much on a row gets no further pass.
LONG_SECONDS = 20  # A first pass this long counts, once another engine has converged the hosts and opened SSH.

ANSIBLE, ONWARD = [str(SCRIPTS / "ansible-playbook")], [str(SCRIPTS / "onward"), "playbook"]
ENGINES = {
    "ansible": (ANSIBLE, {}),
    "mitogen": (ANSIBLE, {"ANSIBLE_STRATEGY_PLUGINS": str(MITOGEN)}),
    "cold": (ONWARD, COLD),
    "onward": (ONWARD, {}),
}


@dataclass(frozen=True)
class Row:
    playbook: str
    arguments: list[str] = field(default_factory=list)
    strategy: str = "linear"
    environment: dict[str, str] = field(default_factory=dict)
    on_bare_hosts: bool = False


def breadth(name, pattern):
    return Row("breadth.yml", ["-e", f"only={name} pattern={pattern}"])


HEADLINE = {name: Row(f"{name}.yml") for name in ("site", "deploy", "commands", "logic", "hello")}
BREADTH = {
    "first-run": Row("site.yml", on_bare_hosts=True),
    "delay": Row("site.yml", environment=DELAYED),
    "check-diff": Row("site.yml", ["--check", "--diff"]),
    "free": Row("commands.yml", ["--limit", "fleet[0:3]"], strategy="free"),
    "hostvars": breadth("hostvars", "many"),
    **{name: breadth(name, "h1") for name in ("loop", "small-files", "large-result", "large-copy", "fetch")},
    **{name: breadth(name, "fleet[0:3]") for name in ("async", "delegation", "vault")},
}


def fleet(*arguments):
    return subprocess.run([FLEET, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def write_inputs(folder):
    (folder / "small").mkdir()
    for number in range(1000):
        (folder / "small" / str(number)).write_text(f"{number}\n")
    (folder / "large").write_bytes(os.urandom(200_000_000))
    (folder / "password").write_text("benchmark")
    (folder / "vaulted.yml").write_text(f"vaulted: {[f'secret-{number}' for number in range(10)]}")
    encrypt = [SCRIPTS / "ansible-vault", "encrypt", "--vault-password-file", "password", "vaulted.yml"]
    subprocess.run(encrypt, cwd=folder, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def one_pass(engine, row, inputs):
    """Return the wall time of one run, and its recap."""
    command, settings = ENGINES[engine]
    strategy = {"ANSIBLE_STRATEGY": f"mitogen_{row.strategy}" if engine == "mitogen" else row.strategy}
    options = ["-i", fleet("inventory"), "-i", WORKLOADS / "many.ini", "-f", "10", *row.arguments]
    options += ["-e", f"stamp=r{time.time_ns()} inputs={inputs}", "--vault-password-file", inputs / "password"]
    started = time.perf_counter()
    done = subprocess.run(
        [FLEET, "run", *command, *options, WORKLOADS / row.playbook],
        env=os.environ | COMMON | settings | strategy | row.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - started
    recap = [line.split() for line in re.findall(r"^\S+\s+: ok=.*$", done.stdout, re.MULTILINE)]
    if done.returncode or not recap:
        sys.exit(f"{done.stdout[-2000:]}{done.stderr[-2000:]}\n{engine} failed on {row.playbook}")
    return seconds, recap


def race(name, row, engines, inputs, passes):
    medians, recaps = {}, []
    for engine in reversed(engines):
        if row.on_bare_hosts:
            fleet("up", "10")
        first = one_pass(engine, row, inputs)
        results = [first] if row.on_bare_hosts or (medians and first[0] > LONG_SECONDS) else []
        while not results or (len(results) < passes and sum(each[0] for each in results) < ENOUGH_SECONDS):
            results.append(one_pass(engine, row, inputs))
        medians[engine] = statistics.median(seconds for seconds, _ in results)
        recaps += [recap for _, recap in results]
    if any(recap != recaps[0] for recap in recaps):
        sys.exit(f"The engines did different work on {name}: the recaps differ.")
    cells = (f"{each} {medians[each]:.2f} s ({medians[engines[0]] / medians[each]:.1f}x)" for each in engines)
    print(f"{name}: {', '.join(cells)}", flush=True)


def alone(*arguments):
    """Return the seconds of a cold run with empty caches, and the most megabytes that its processes held together."""
    started, most = time.perf_counter(), 0
    null = subprocess.DEVNULL
    with (
        tempfile.TemporaryDirectory() as cache,
        psutil.Popen(
            [*ONWARD, *arguments], env=os.environ | COLD | {"XDG_CACHE_HOME": cache}, stdout=null, stdin=null
        ) as run,
    ):
        while run.poll() is None:
            with contextlib.suppress(psutil.Error):
                most = max(most, sum(each.memory_full_info().pss for each in (run, *run.children())))
            with contextlib.suppress(psutil.TimeoutExpired):
                run.wait(0.1)
    if run.returncode:
        sys.exit(f"Onward failed on {arguments}")
    return time.perf_counter() - started, most / 1e6


def scale(folder):
    def hosts(count):
        (folder / "hosts.ini").write_text(f"[many]\nn[1:{count}] ansible_connection=local\n")
        return alone("-i", folder / "hosts.ini", WORKLOADS / "logic.yml")

    def tasks(count, names=100):
        step = "  - set_fact: {v%d: '{{ v%d | default(0) + %d }}'}\n"
        steps = "".join(step % ((n + 1) % names, n % names, n) for n in range(count))
        (folder / "tasks.yml").write_text(f"- hosts: many[0:4]\n  gather_facts: false\n  tasks:\n{steps}")
        return alone("-i", WORKLOADS / "many.ini", folder / "tasks.yml")

    def variables(count):
        return tasks(count, names=count)

    def one_task(task, *arguments):
        (folder / "one.yml").write_text(f"- {{hosts: n001, gather_facts: false, tasks: [{task}]}}")
        return alone("-i", WORKLOADS / "many.ini", folder / "one.yml", *arguments)

    def kilobytes_of_variables(count):
        line = "  - {name: user-%010d, groups: [a, b], ok: true}\n"
        (folder / "data.yml").write_text("users:\n" + "".join(line % n for n in range(count * 1000 // len(line % 0))))
        return one_task("debug: {msg: '{{ users | length }}'}", "-e", f"@{folder}/data.yml")

    def megabytes_of_output(count):
        return one_task(f"{{shell: head -c {count * 750_000} /dev/zero | base64 -w 1000, register: output}}")

    sizes = {hosts: 1000, tasks: 500, variables: 500, kilobytes_of_variables: 500, megabytes_of_output: 5}
    for measure, count in sizes.items():
        (few, _), (many, megabytes) = measure(count), measure(10 * count)
        figures = f"{few:.1f} s, {10 * count}: {many:.1f} s ({many / few:.1f}x) in {megabytes:.0f} MB"
        print(f"{count} {measure.__name__.replace('_', ' ')}: {figures}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    known = ", ".join([*HEADLINE, *BREADTH, "breadth", "scale"])
    parser.add_argument("rows", nargs="*", default=list(HEADLINE), help=f"{known}, or the path of a playbook")
    parser.add_argument("-n", "--passes", type=int, default=5)
    parser.add_argument("--engines", default=",".join(ENGINES), help="ratios are to the first. Default: %(default)s")
    parser.add_argument("--keep-fleet", action="store_true", help="use the hosts that are up, and leave them up")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        write_inputs(inputs := Path(folder))
        if not options.keep_fleet:
            cleanup.callback(fleet, "down")
            fleet("up", "10")
        for name in [each for word in options.rows for each in (BREADTH if word == "breadth" else [word])]:
            if name == "scale":
                scale(inputs)
            else:
                row = (HEADLINE | BREADTH).get(name) or Row(str(Path(name).resolve()))
                race(name, row, options.engines.split(","), inputs, 1 if row.on_bare_hosts else options.passes)


if __name__ == "__main__":
    main()
