"""Manage the tokens with which scripts use the server."""

import argparse
from contextlib import closing

from msgspec import to_builtins

from onward.cli.shared import command
from onward.jobs import plain, views
from onward.jobs.store import Store
from onward.server.identity import tokens, users


def main(arguments: list[str]) -> int:
    chooser, parsers = command.with_actions("token", __doc__, {"create": create, "list": list_tokens, "revoke": revoke})
    parsers["create"].add_argument("username", metavar="USER")
    parsers["create"].add_argument("--description", default="", help="what it is for")
    parsers["create"].add_argument("--days", type=int, metavar="N", help="how long it lasts (default: until revoked)")
    parsers["create"].add_argument("--read-only", action="store_true", help="it can look, and change nothing")
    parsers["list"].add_argument("username", nargs="?", metavar="USER", help="default: everybody")
    parsers["revoke"].add_argument("id", type=int, metavar="ID")
    options = chooser.parse_args(arguments)
    return command.execute(options.action, options)


def create(options: argparse.Namespace) -> int:
    """Print a new token. It is shown only this once."""
    with closing(Store()) as store, store.writing() as session:
        users.ensure_admin(session)
        user = users.named(session, options.username)
        token, text = tokens.create(
            session, user, plain.username(), options.description, options.days, options.read_only
        )
    if options.json:
        command.print_json(to_builtins(token) | {"token": text})
    else:
        print(text)
    return 0


def list_tokens(options: argparse.Namespace) -> int:
    """List the tokens, without their values."""
    with closing(Store()) as store, store.reading() as session:
        found = tokens.listed(session, users.named(session, options.username) if options.username else None)
    rows = [
        to_builtins(each)
        | {"created": views.timestamp(each.created), "expires": each.expires and views.timestamp(each.expires)}
        for each in found
    ]
    command.print_rows(rows, ("id", "username", "read_only", "created", "expires", "description"), options.json)
    return 0


def revoke(options: argparse.Namespace) -> int:
    """Revoke a token."""
    with closing(Store()) as store, store.writing() as session:
        tokens.revoke(session, tokens.numbered(session, options.id), plain.username())
    return 0
