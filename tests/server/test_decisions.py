"""The server's pure functions."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import yaml
from dateutil import rrule
from hypothesis import given
from hypothesis import strategies as st

from onward.jobs import output
from onward.server import sessions, tasks
from onward.server.editing import sections
from onward.workflow import access, files, recurrence, variables
from onward.workflow.access import Actor
from onward.workflow.model import Access, Node, Schedule, Variable, Workflow
from onward.workflow.problems import Refused

BERLIN = ZoneInfo("Europe/Berlin")
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)
TRICKY = st.sampled_from(
    ["no", "on", "1:30", "0o7", "1e3", "1_000", "~", "", "2031-01-01", "{{ x }}", "a: b", " a", "<<", "="]
)


def times(start, count, **rule):
    schedule = Schedule("s", "w", rule.get("cron"), rule.get("rrule"), "Europe/Berlin")
    moment, found = datetime.fromisoformat(start).replace(tzinfo=BERLIN).timestamp(), []
    while len(found) < count and (moment := recurrence.following(schedule, moment)):
        found.append(datetime.fromtimestamp(moment, BERLIN))
    return found


@pytest.mark.parametrize("rule", [{"cron": "30 2 * * *"}, {"rrule": "DTSTART:20300101T023000 RRULE:FREQ=DAILY"}])
@pytest.mark.parametrize(("start", "days"), [("2031-03-29", [29, 30, 31]), ("2031-10-25", [25, 26, 27])])
def test_a_nightly_time_fires_once_on_the_days_when_the_clock_changes(rule, start, days):
    assert [each.day for each in times(start, 3, **rule)] == days


def test_awxs_rules():
    weekdays = "RRULE:FREQ=DAILY;UNTIL=20310107 EXRULE:FREQ=WEEKLY;BYDAY=SA,SU"
    found = times("2031-01-03", 9, rrule=f"DTSTART;TZID=America/New_York:20300115T120000 {weekdays}")
    assert [(each.day, each.hour) for each in found] == [(3, 18), (6, 18), (7, 18)]


@given(st.sampled_from(["HOURLY", "MINUTELY"]), st.integers(7, 200), st.integers(0, 60 * 24 * 12))
def test_leaping_over_the_past_changes_no_time(frequency, interval, minutes):
    text = f"DTSTART;TZID=Europe/Berlin:20310325T001700 RRULE:FREQ={frequency};INTERVAL={interval}"
    moment = datetime(2031, 3, 25, tzinfo=BERLIN).timestamp() + 60 * minutes
    expected = next(each.timestamp() for each in rrule.rrulestr(text.replace(" ", "\n")) if each.timestamp() > moment)
    assert recurrence.following(Schedule("s", "w", None, text, "UTC"), moment) == expected


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("schedules: {s: {workflow: w}}", '"cron" or "rrule"'),
        ("schedules: {s: {workflow: w, cron: '0 0 30 2 *'}}", 'cannot read "cron"'),
        ("schedules: {s: {workflow: w, cron: '0 0 * * *', timezone: Berlin}}", "no time zone"),
        ("schedules: {s: {workflow: w, cron: '0 0 * * *', enable: false}}", 'unknown key "enable"'),
        ("schedules: {s: {workflow: w, rrule: 'RRULE:FREQ=DAILY'}}", "DTSTART"),
        ("schedules: {s: {workflow: w, rrule: 'DTSTART:20300101T000000 RRULE:FREQ=DAILY;INTERVAL=0'}}", "INTERVAL"),
        ("schedules: {s: {workflow: w, rrule: 'DTSTART:20300101T000000 RRULE:FREQ=OFTEN'}}", 'cannot read "rrule"'),
        ("runners: {r: {url: 'https://me:hush@far.example', credential: c}}", "must not hold a login"),
        ("runners: {r: {url: 'https://far.example', token: hush}}", 'unknown key "token"'),
        ("webhooks: {h: {url: 'https://chat.example', events: [done]}}", "must be one of"),
        ("oidc: {issuer: 'http://sso.example', client_id: c}", "https"),
    ],
)
def test_a_fault_in_the_configuration_is_refused_with_its_line(tmp_path, entry, words):
    with pytest.raises(Refused) as refusal:
        files.read_configuration(tmp_path, f"\n{entry}\n".encode())
    assert ("onward.yml:2:" in str(refusal.value), words in str(refusal.value), "hush" in str(refusal.value)) == (
        True,
        True,
        False,
    )


@given(
    TEXT | TRICKY,
    st.dictionaries(
        TEXT | TRICKY, TEXT | TRICKY | st.integers() | st.booleans() | st.floats(allow_nan=False), max_size=3
    ),
)
def test_an_edit_of_the_configuration_reads_back_as_it_was_given(name, values):
    before = "# Ours\ninventories:\n  lab: hosts  # The lab\n"
    after = sections.with_entry(before, "schedules", name, {"extra_vars": values})
    assert after.startswith(before)
    assert variables.parse_map(after.encode())["schedules"] == {name: {"extra_vars": values}}
    assert yaml.safe_load(sections.with_entry(after, "schedules", name, None))["schedules"] == {}


@given(st.text('abc"\\\né', min_size=4, max_size=9), TEXT)
def test_a_secret_is_masked_as_it_is_and_as_json_writes_it(secret, around):
    for spelling in secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]:
        assert spelling.encode() not in output.masked(f"{around} {spelling} {around}".encode(), {secret})


@pytest.mark.parametrize(
    ("username", "roles", "allow_self", "approves", "denies"),
    [
        ("ben", {"boss"}, False, True, True),
        ("ben", {"ops"}, True, False, False),
        ("ana", {"boss"}, False, False, True),
        ("ana", {"boss"}, True, True, True),
        ("ana", set(), True, False, True),
        ("ana", {"admin"}, False, True, True),
    ],
)
def test_who_may_answer_what_ana_launched(username, roles, allow_self, approves, denies):
    actor, rule = Actor(username, frozenset(roles)), Access(("ops",), ("boss",), allow_self)
    assert [access.may_answer(actor, rule, "ana", approving=each) for each in (True, False)] == [approves, denies]


def test_an_artifact_cannot_become_a_connection_variable_through_a_nested_workflow():
    received = {"till": Variable({"ansible_host": "elsewhere", "drawer": "left"})}
    launched = variables.for_node(Workflow("w", ()), Node("nest"), received, {})
    assert list(variables.narrowed(launched, "till")) == ["drawer"]


@pytest.mark.parametrize("path", ["//else.example", "https://else.example", "/\\else.example", "/\t/else.example", ""])
def test_a_sign_in_never_leads_to_another_site(path):
    assert sessions.local_page(path) == "/"


def test_results_by_host_and_task():
    lines = [
        "PLAY [web] ***",
        "TASK [loop [x]] ***",
        "changed: [a] => (item=1)",
        "failed: [a] (item=2) => {}",
        "...ignoring",
    ]
    lines += ["ok: [b -> c(10.0.0.1)]", "RUNNING HANDLER [reload] ***", "fatal: [b]: UNREACHABLE! => {}"]
    found = tasks.read(lines)
    assert [
        (each.name, each.is_handler, {host: result.outcome for host, result in each.results.items()}) for each in found
    ] == [
        ("loop [x]", False, {"a": "ignored", "b": "ok"}),
        ("reload", True, {"b": "unreachable"}),
    ]
