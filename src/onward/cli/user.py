"""Manage the server's users. A password is asked for on the terminal, or read from standard input."""

import argparse
from contextlib import closing

from msgspec import to_builtins

from onward.cli.shared import command, keyboard
from onward.jobs import plain
from onward.jobs.store import Store
from onward.server.identity import passwords, users
from onward.workflow.problems import Refused

COLUMNS = ("username", "roles", "has_password", "single_sign_on", "disabled")


def main(arguments: list[str]) -> int:
    actions = {"add": add, "set": change, "password": set_password, "list": list_users, "remove": remove}
    chooser, parsers = command.with_actions("user", __doc__, actions)
    for name in "add", "set", "password", "remove":
        parsers[name].add_argument("username", metavar="NAME")
    for name in "add", "set":
        summary = "a role: admin, designer or one that forms and workflows name; repeat it or use commas for several"
        parsers[name].add_argument("--role", action="append", help=summary)
    parsers["add"].add_argument("--no-password", action="store_true", help="for a user who only has tokens")
    parsers["set"].add_argument("--disabled", action=argparse.BooleanOptionalAction, help="shut the user out")
    options = chooser.parse_args(arguments)
    return command.execute(options.action, options)


def add(options: argparse.Namespace) -> int:
    """Add a user."""
    password = None if options.no_password else _new_password()
    with closing(Store()) as store, store.writing() as session:
        return _show(users.add(session, options.username, _roles(options) or [], password, plain.username()), options)


def change(options: argparse.Namespace) -> int:
    """Replace a user's roles, or disable or enable the user."""
    with closing(Store()) as store, store.writing() as session:
        user = users.change(session, options.username, plain.username(), _roles(options), options.disabled)
        return _show(user, options)


def set_password(options: argparse.Namespace) -> int:
    """Set a user's password, which ends the user's sessions."""
    password = _new_password()
    with closing(Store()) as store, store.writing() as session:
        users.ensure_admin(session)
        return _show(users.change(session, options.username, plain.username(), password=password), options)


def list_users(options: argparse.Namespace) -> int:
    """List the users."""
    with closing(Store()) as store, store.reading() as session:
        command.print_rows(to_builtins(users.everybody(session)), COLUMNS, options.json)
    return 0


def remove(options: argparse.Namespace) -> int:
    """Remove a user, with the user's tokens."""
    with closing(Store()) as store, store.writing() as session:
        users.remove(session, options.username, plain.username())
    return 0


def _roles(options: argparse.Namespace) -> list[str] | None:
    return options.role and [role.strip() for each in options.role for role in each.split(",") if role.strip()]


def _new_password() -> str:
    password = keyboard.read_secret("Password")
    if keyboard.is_attended() and keyboard.read_secret("The same again") != password:
        raise Refused("the passwords differ")
    return passwords.hashed(password)


def _show(user: users.User, options: argparse.Namespace) -> int:
    if options.json:
        command.print_json(to_builtins(user))
    else:
        command.print_rows([to_builtins(user)], COLUMNS, as_json=False)
    return 0
