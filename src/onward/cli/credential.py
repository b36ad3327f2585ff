"""Manage the encrypted credentials that nodes, forms and onward.yml name."""

import argparse
import os
from pathlib import Path

from msgspec import to_builtins

from onward.cli.shared import command, keyboard
from onward.jobs import plain
from onward.jobs.secrets import credentials
from onward.jobs.secrets.credentials import Credential
from onward.jobs.secrets.keyring import Keyring
from onward.workflow.problems import Refused

COLUMNS = ("name", "kind", "fields", "description")
FIELD_HELP = "FIELD=TEXT; for a secret FIELD=@FILE, or FIELD alone to type it or pipe it in"


def main(arguments: list[str]) -> int:
    chooser, parsers = command.with_actions("credential", __doc__, {"set": put, "list": list_all, "remove": remove})
    for name in "set", "remove":
        parsers[name].add_argument("name", metavar="NAME")
    parsers["set"].add_argument("kind", choices=list(credentials.FIELDS))
    parsers["set"].add_argument("fields", nargs="+", metavar="FIELD", help=FIELD_HELP)
    parsers["set"].add_argument("--description", default="")
    parsers["set"].epilog = " ".join(f"{kind}: {', '.join(names)}." for kind, names in credentials.FIELDS.items())
    options = chooser.parse_args(arguments)
    return command.execute(options.action, options)


def put(options: argparse.Namespace) -> int:
    """Store a credential, in place of any of that name."""
    if sum("=" not in word for word in options.fields) > 1 and not keyboard.is_attended():
        raise Refused("standard input can give only one field. Give the others as FIELD=@FILE")
    fields = dict(_field(word, options.kind) for word in options.fields)
    stored = Keyring().put(Credential(options.name, options.kind, fields, options.description), plain.username())
    if options.json:
        command.print_json(to_builtins(stored))
    else:
        print(f'Stored the {stored.kind} credential "{stored.name}" with {", ".join(stored.fields)}.')
    return 0


def list_all(options: argparse.Namespace) -> int:
    """List the credentials, without their secrets."""
    command.print_rows(to_builtins(Keyring().listed()), COLUMNS, options.json)
    return 0


def remove(options: argparse.Namespace) -> int:
    """Remove a credential."""
    Keyring().remove(options.name, plain.username())
    return 0


def _field(word: str, kind: credentials.CredentialKind) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if name not in credentials.FIELDS[kind]:  # The word is not quoted, since it may be a secret that went astray.
        raise Refused(f"the fields of a {kind} credential are {', '.join(credentials.FIELDS[kind])}")
    try:
        if not equals:
            return name, keyboard.read_secret(name)
        if value.startswith("@"):
            return name, Path(os.path.expanduser(value[1:])).read_text("utf-8-sig").removesuffix("\n")
    except UnicodeError:
        raise Refused(f'"{name}" must be UTF-8 text') from None
    if name not in credentials.PUBLIC_FIELDS:
        raise Refused(f"other users can see a command's arguments. Give {name}=@FILE, or {name} alone to type it")
    return name, value
