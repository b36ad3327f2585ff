"""Input past a limit is refused by name, within a gigabyte. Input just below it runs."""

import os

import pytest

from tests.support import ONWARD

WITHIN_A_GIGABYTE = ("prlimit", f"--as={1 << 30}", *ONWARD)
SHOW = "- {hosts: a, gather_facts: false, vars_files: [data.yml], tasks: [{debug: {msg: '{{ x | to_json }}'}}]}"


def doubling(levels):
    return "v0: &v0 [a]\n" + "".join(f"v{n + 1}: &v{n + 1} [*v{n}, *v{n}]\n" for n in range(levels))


def chain(levels):
    return "v0: &v0 [a]\n" + "".join(f"v{n + 1}: &v{n + 1} [*v{n}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("y: 1\nx: " + "[" * 1_000_000, 2, "nest"),
        ("[" * 100_000 + "]" * 100_000, 1, "nest"),
        ("x:\n" + "- " * 100_000 + "a", 2, "100 levels"),
        ("x: &x [*x]", 1, "100 levels"),
        (chain(5000), 101, "100 levels"),
        (doubling(60), 21, "5,000,000 values"),
        (f"a: &a {'a' * 1_000_000}\nx: [{'*a, ' * 1000}]", 2, "5,000,000 values"),
    ],
    ids=["flow", "json", "block", "cycle", "chain", "doubling", "long-text"],
)
def test_nesting_and_aliases(project, text, line, cause):
    run = project.write({"data.yml": text}).play(SHOW, engine=WITHIN_A_GIGABYTE)
    assert (run.code, cause in run.err, f"data.yml:{line}:" in run.err) == (4, True, True), run.text[-2000:]
    assert "Traceback" not in run.text


def test_what_is_just_below_runs(project):
    text = f"{doubling(19)}x: {'[' * 99}deep{']' * 99}"
    assert "[[deep]]" in project.write({"data.yml": text}).play(SHOW).succeeded().out.replace('\\"', "")


@pytest.mark.parametrize(("name", "limit"), [("data.yml", 64), ("site.yml", 64), ("text", 256)])
def test_file_size(project, name, limit):
    project.write({"site.yml": SHOW, "text": "", "data.yml": "x: \"{{ lookup('file', 'text') }}\""})
    os.truncate(project.folder / name, 1 << 40)  # Sparse. Nothing that reads it through would end in time.
    run = project.run(engine=WITHIN_A_GIGABYTE)
    assert run.code and f"{name}' has 1,099,511,627,776 bytes, over the limit of {limit} MiB" in run.text


def test_a_range_of_hosts(project):
    run = project.write({"hosts": "a\nn[1:9999]-[1:9999]"}).play("- {hosts: nobody}", engine=WITHIN_A_GIGABYTE)
    assert "names 99,980,001 hosts, over the limit" in " ".join(run.err.split())


def test_a_file_that_includes_itself(project):
    project.write({"again.yml": "- include_tasks: again.yml"})
    run = project.play("- {hosts: a, gather_facts: false, tasks: [include_tasks: again.yml]}", engine=WITHIN_A_GIGABYTE)
    assert (run.code, "again.yml:1" in run.text, "Traceback" in run.text) == (2, True, False), run.text[-2000:]
    assert "nested deeper than the limit" in run.text
