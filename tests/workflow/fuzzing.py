"""Damaged workflow files, forms and onward.yml, and all that Onward does with such a file before a job runs."""

import yaml
from hypothesis import strategies as st

from onward.jobs import sealing
from onward.workflow import answers, files, preview, recurrence, targets
from onward.workflow.model import Launch, Settings
from onward.workflow.problems import Problem, Refused, errors
from onward.workflow.progress import Plan
from tests.workflow.support import CASES

SAMPLES = {path.name: path.read_text() for path in sorted([*CASES.glob("awx-exports/*"), *CASES.glob("samples/*")])}
ODD_VALUES = [
    *("[]", "{}", "[[1]]", "[{}]", "[~]", "{a: b}", "{name: []}", "{related: 1}", "{<<: 1}", "{? [a]: b}", "~", '""'),
    *("0", "-1", "1.5", "1e400", ".inf", ".nan", "0x", "0b_", "1_", "1:30", "9" * 30, "9" * 400, "0x" + "f" * 4000),
    *("yes", "=", "<<", "2031-02-30", "*a", "&a a", "$encrypted$", "{{ a }}", '"\\0"', '"\\ud800"', '"٣"', '"²"', "é"),
    *("!vault a", "!vault [a]", "!unsafe {a: 1}", "!!int a", "!!int ''", "!!float ''", "!!bool a", "!!null a", "!a b"),
    *("!!binary a", "!!set {a}", "!!map a", "!!seq {}", "!!null {a: b}", '"a: ["', '"- a"', '"("', '"a{9999999999}"'),
    *('"http://["', '"http://a:99999"', "../..", "Europe", '"* * 31 2 *"', '"*/0 * * * *"', '"0 0 L * 5#9"'),
    *("a[999].b", "DTSTART:00010101T000000 RRULE:FREQ=YEARLY", "DTSTART:99991231T235959Z RRULE:FREQ=HOURLY"),
]
RULE_PARTS = ["0", "-1", "99", "9" * 12, "BYDAY=9MO", "BYDAY=+60FR", "BYHOUR=25", "UNTIL=1", "BYSETPOS=0", "WKST=X"]


def spans(node):
    yield node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for each in item if isinstance(item, tuple) else [item]:
                yield from spans(each)


SPANS = {name: sorted(set(spans(yaml.compose(text)))) for name, text in SAMPLES.items()}


@st.composite
def damaged(draw):
    """Draw a sample in which some keys or values, or some characters, are replaced."""
    text = original = SAMPLES[name := draw(st.sampled_from(list(SAMPLES)))]
    values = st.sampled_from(SPANS[name])
    words = values.filter(lambda span: "\n" not in original[slice(*span)])
    characters = st.integers(0, len(text)).map(lambda start: (start, start + 1))
    pieces = words.map(lambda span: original[slice(*span)])
    replacements = st.sampled_from(ODD_VALUES) | pieces | st.sampled_from(RULE_PARTS) | st.text(max_size=4)
    changes = st.lists(st.tuples(words | values | characters, replacements), min_size=1, max_size=3)
    for (start, end), replacement in sorted(draw(changes), reverse=True):
        text = text[:start] + replacement + text[end:]
    return name, text.encode()


def load(name, source):
    """Return the problems, or raise what no file may cause. A workflow without errors can be stored and run."""
    try:
        configured, _ = files.read_configuration(CASES, source if name == "onward.yml" else b"")
        catalog = files.read_catalog(CASES, [name] * (name != "onward.yml"), _no_checkout, drafts={name: source})
    except Refused as refusal:
        assert all(isinstance(each, Problem) for each in refusal.args)
        return list(refusal.args)
    for schedule in configured.schedules.values():
        recurrence.following(schedule, 1.9e9)
    problems = catalog.file_problems + [problem for form in catalog.forms for problem in form.report.problems]
    forms = [form.value for form in catalog.forms if not errors(form.report.problems)]
    for definition in catalog.definitions:
        problems += (own := catalog.problems(definition, Settings()))
        for form in () if errors(own) else [None, *forms]:
            _launch(definition.workflow, form, catalog.library(definition))
    return problems


def _no_checkout(repository):
    raise Refused("there is no checkout")


def _launch(workflow, form, library):
    try:
        launch = answers.answered(Launch(form=form), workflow)
    except Refused:
        launch = answers.assumed(Launch(), workflow, form)
    stored = sealing.to_json(plan := Plan(workflow, launch, targets.digest(workflow, library)))
    assert sealing.to_json(sealing.from_json(stored, Plan)) and preview.dry_run(plan, []).ended
    preview.mermaid(preview.dry_run(plan, [workflow.nodes[0].identifier]))


def check(name, source):
    """Return whether the file has errors, each of which names a line of it."""
    problems = load(name, source)
    lines = len(source.decode().splitlines()) + 1
    assert all(problem.file == name and 1 <= problem.line <= lines for problem in problems), problems
    "\n".join(map(str, problems)).encode()
    return bool(errors(problems))
