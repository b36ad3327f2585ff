"""The journal as a file: its secrets, its age, and its damage."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.agent.machine import boot_id
from onward.journal.runs.sealed import START, Sealed
from onward.upstream.secrets import MASKS_SECRETS
from onward.workflow.problems import Refused
from tests.resume.support import log, play
from tests.support import ONWARD, SCRIPTS, finish

SITE = play(log("one"), log("two"), log("three"))
KEY = b"k" * 44


def test_no_secret_can_be_read_at_home_or_in_the_resumed_output(job):
    job.write(password="open sesame", **{"vault.yml": "vaulted: swordfish-4711"})
    vault = ["--vault-password-file", "password"]
    subprocess.run([SCRIPTS / "ansible-vault", "encrypt", *vault, "vault.yml"], cwd=job.project.folder, check=True)
    tasks = [
        {"include_vars": "vault.yml"},
        {"set_fact": {"copy": "{{ vaulted }}"}},
        {"command": "echo {{ word }}", "register": "hidden", "no_log": True},
        {
            "command": "test {{ item }} = {{ word }} -o -e {{ scratch }}/go",
            "loop": ["{{ word }}", "x"],
            "no_log": True,
        },
        log("use", text="{{ copy }}{{ hidden.stdout }}", no_log=True),
        {"debug": {"msg": "{{ copy }}"}, "when": MASKS_SECRETS},
    ]
    job.write(**{"tasks.yml": tasks, "group_vars/all.yml": {"word": "marlin-0815"}}).write(
        play({"import_tasks": "tasks.yml"})
    )
    job.fail(arguments=[*vault, "-e", "given=tuna-1234"])
    stored = b"".join(path.read_bytes() for path in Path(job.journals()[0]).parents[1].rglob("*") if path.is_file())
    (job.scratch / "go").touch()
    assert job.resumed("-vv") == {"a": "useswordfish-4711marlin-0815"}
    for secret in ("swordfish-4711", "marlin-0815", "tuna-1234", "open sesame"):
        assert secret.encode() not in stored
        assert secret not in job.last.text


def test_a_private_answer_is_asked_for_again_and_a_plain_one_is_kept(job):
    prompts = [{"name": "version", "private": False}, {"name": "password"}]
    job.write(
        play(log("one", text="{{ version }}"), log("two", text="{{ version }}{{ password }}"), vars_prompt=prompts)
    )

    def answer(start, typed_ahead, password):
        ours, theirs = os.openpty()
        process, seen = start(theirs), ""
        os.write(ours, typed_ahead.encode())
        while not seen.endswith("password: "):
            seen += (letter := process.stderr.read(1))
            assert letter, seen
        os.write(ours, f"{password}\n".encode())
        code = finish(process).code
        os.close(ours)
        os.close(theirs)
        return code, job.break_at().logs()

    assert answer(lambda stdin: job.break_at("a.two").project.start(stdin=stdin), "1.4\n", "old") == (
        2,
        {"a": "one1.4"},
    )
    resume = [SCRIPTS / "onward", "resume"]
    assert answer(lambda stdin: job.project._start(resume, stdin, {}), "", "new") == (0, {"a": "two1.4new"})


def test_a_journal_that_is_cut_off_is_read_to_its_last_whole_record(job):
    (path,) = job.write(SITE).fail("a.three").journals()
    file = Sealed.open(path, (path.parents[1] / "secret.key").read_bytes())
    ends = [offset for offset, chunk in file.chunks() if any(entry[:4] == ("step", "a", 1, 0) for entry in chunk)]
    file.close()
    os.truncate(path, ends[0] + 20)
    assert job.break_at("a.three").resume().code == 2
    assert "'two' (site.yml:7) gave no answer" in job.last.out
    assert job.break_at().resumed() == {"a": "two three"}


@pytest.mark.parametrize(("boot", "has_ended"), [(boot_id(), False), ("another", False), ("another", True)])
def test_a_resume_warns_if_the_journals_last_writes_may_be_lost(job, boot, has_ended):
    (path,) = job.write(SITE).fail("a.three").journals()
    with contextlib.closing(Sealed.open(path, (path.parents[1] / "secret.key").read_bytes())) as file:
        (first, *_, last) = (chunk for _, chunk in file.chunks())
        assert (first[1], last[-1][0]) == (("boot", boot_id()), "ended")
        file.append([first[0], ("boot", boot), *last[-1:] * has_ended])
    assert ("went down" in job.resume("--check").out) == (boot == "another" and not has_ended)


def test_a_resume_whose_journal_cannot_grow_still_carries_from_it(job):
    steps = [log(f"t{number}") for number in range(12)]
    # The first host goes live, and writes, while the other has most of its steps yet to read.
    (path,) = job.write(play(*steps, hosts="a,b")).fail("a.t0", "b.t11").journals()
    run = finish(job.project._start(["prlimit", f"--fsize={path.stat().st_size}", ONWARD[0], "resume"], None, {}))
    assert (run.succeeded().err.count("cannot be resumed"), job.logs()["b"], job.journals()) == (1, "t11", [])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (flip_a_bit, "its journal is damaged at byte"),
        (lambda path: path.write_text("something else"), "its journal is damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b" 1\n", b" 2\n", 1)), "another release of Onward"),
        (lambda path: os.utime(path, (time.time() - 8 * 86400,) * 2), "has expired: it is over 7 days old"),
        (lambda path: (path.parents[1] / "secret.key").unlink(), "written with another key"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_refused_and_a_plain_run_still_works(job, harm, reason):
    harm(*job.write(SITE).fail("a.two").journals())
    assert reason in job.refusal(job.number)
    job.project.run().succeeded()
    assert job.logs() == {"a": "one two three"}


def test_old_journals_are_removed_unless_they_are_to_be_kept_longer(job):
    (path,) = job.write(SITE).fail("a.two").journals()
    os.utime(path, (time.time() - 8 * 86400,) * 2)
    job.project.run("-e", "other=1", ONWARD_JOURNAL_DAYS="30").succeeded()
    assert job.journals() == [path]
    assert path.stat().st_mode & 0o077 == 0
    job.project.run("-e", "other=1").succeeded()
    assert job.journals() == []


@pytest.mark.parametrize(("days", "warns"), [("0", False), ("soon", True)])
def test_a_run_without_a_journal_offers_no_resume(job, days, warns):
    run = job.write(SITE).break_at("a.two").project.run(ONWARD_JOURNAL_DAYS=days)
    assert (run.code, "onward resume" in run.text, job.journals()) == (2, False, [])
    assert ("must be a number of days" in run.err) == warns


def test_a_journal_that_cannot_be_written_is_given_up_and_the_run_goes_on(job):
    (job.project.folder.parent / "onward").mkdir()
    (job.project.folder.parent / "onward/journals").touch()
    run = job.write(SITE).project.run().succeeded()
    assert (run.err.count("cannot be resumed"), job.logs()) == (1, {"a": "one two three"})


@given(st.lists(st.binary(max_size=40), max_size=5), st.data())
def test_any_cut_leaves_whole_chunks_and_any_flipped_bit_is_noticed(tmp_path_factory, values, data):
    path = tmp_path_factory.mktemp("sealed") / "journal"

    def read():
        file = Sealed.open(path, KEY)
        try:
            return [chunk[0] for _, chunk in file.chunks()]
        finally:
            file.close()

    file, ends = Sealed.create(path, KEY), []
    for value in values:
        file.append([value])
        ends.append(path.stat().st_size)
    file.close()
    whole = path.read_bytes()
    size = data.draw(st.integers(START, len(whole)))
    path.write_bytes(whole[:size])
    assert read() == [value for value, end in zip(values, ends, strict=True) if end <= size]
    path.write_bytes(whole + bytes(100))
    assert read() == values
    at = data.draw(st.integers(0, len(whole) - 1))
    path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    with pytest.raises(Refused):
        read()
