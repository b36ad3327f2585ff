"""What a journal holds. On disk an entry is a plain tuple that starts with its kind."""

from typing import Any, NamedTuple

# The kinds, and what follows each.
LAUNCH = "launch"  # A `Launch`: a run or a resume begins.
BOOT = "boot"  # The boot id of the machine that it began on.
PLAYS = "plays"  # A playbook's place on the command line, and the keys of its plays.
ANSWER = "answer"  # A play, a variable, and what the user typed at a prompt that is not private.
SECRETS = "secrets"  # Texts that ansible-core has learned to mask.
FILES = "files"  # The marks of the project's files, as they were loaded.
ENDED = "ended"  # The marks, at the run's end, of the files that tasks read.
HOST = "host"  # A name and its address. A new address makes it another host, with no steps.
STEP = "step"  # A `StepEntry`. It takes the place of the host's step of that number, and of all later ones.
ITEM = "item"  # An `ItemEntry`.

# A step's status. The last two stand for no task, but for the end of the host's part in a play.
OK, RESCUED, FAILED, LOST, STARTED, PLAY_DONE, PLAY_LEFT = range(7)
UNANSWERED = (LOST, STARTED)  # The link dropped or time ran out, or the run itself ended.

type PlayId = tuple[int, str]  # The playbook's place on the command line, and the play's key.
type Name = str | tuple[str, str]  # A variable, or another host and its variable.


class Launch(NamedTuple):
    number: str
    arguments: list[str]
    environment: dict[str, str]
    folder: str


class About(NamedTuple):
    """A task as it was written."""

    text: bytes = b""  # A hash of its text and of what it inherits.
    name: str = ""
    place: str = ""
    handler: str = ""  # A handler's key.
    is_include: bool = False
    is_named: bool = False


class Used(NamedTuple):
    """Marks of what a task used: a change to any of them is an edit."""

    variables: dict[Name, bytes]
    files: dict[str, bytes]


class StepEntry(NamedTuple):
    host: str
    number: int
    status: int
    play: PlayId
    about: tuple[Any, ...] = About()
    used: tuple[Any, ...] = ({}, {})
    effects: bytes = b""
    rewind: int = -1  # In a rescue or always that a failure ran: the number of the block's first step.
    runner: str = ""  # For `run_once`, the host that ran it.
    in_flush: bool = False
    pays_debt: bool = False  # A handler that ran for an earlier run.


class ItemEntry(NamedTuple):
    """One item that succeeded, of a loop that may yet fail."""

    host: str
    number: int
    text: bytes
    used: tuple[Any, ...]
    item: bytes
    result: bytes
