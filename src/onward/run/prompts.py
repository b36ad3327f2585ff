"""A play's `vars_prompt`."""

import functools
from typing import Any

from onward.run.session import Session
from onward.upstream.api import Play, boolean, display
from onward.upstream.plays import LoadedPlaybook
from onward.upstream.variables import Variables


def ask_for_variables(play: Play, playbook: LoadedPlaybook, variables: Variables, session: Session | None) -> None:
    """Ask for each variable that `-e` does not give. Without a session nothing runs, so the defaults will do."""
    if not play.vars_prompt:
        return
    play.vars_prompt = playbook.templar(play).template(play.vars_prompt)
    for entry in play.vars_prompt:
        if (name := entry["name"]) in variables.extra_vars:
            continue
        if session is None:
            play.vars[name] = entry.get("default")
            continue
        question = (
            name,
            boolean(entry.get("private", True)),
            entry.get("prompt", name),
            entry.get("encrypt"),
            boolean(entry.get("confirm", False)),
            entry.get("salt_size"),
            entry.get("salt"),
            entry.get("default"),
            boolean(entry.get("unsafe", False)),
        )
        ask = functools.partial(_ask, session, question)
        is_private, is_salted = question[1], bool(entry.get("encrypt"))
        play.vars[name] = (
            session.journaling.answer(play, name, is_private, is_salted, ask) if session.journaling else ask()
        )


def _ask(session: Session, question: tuple[Any, ...]) -> Any:
    session.callbacks.send("v2_playbook_on_vars_prompt", *question)
    with session.interrupts.prompt():
        return display.do_var_prompt(*question)
