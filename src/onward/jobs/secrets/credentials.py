"""What a credential holds, and what a set of them means for a playbook."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from cryptography.exceptions import UnsupportedAlgorithm
from msgspec import Struct

from onward.workflow.model import Variable, Variables
from onward.workflow.problems import InvalidField, Refused

type CredentialKind = Literal["ssh", "become", "vault", "git", "awx", "secret"]

_KEY = ("ssh_key", "ssh_key_passphrase")
_BECOME = ("become_method", "become_username", "become_password")
FIELDS: dict[CredentialKind, tuple[str, ...]] = {
    "ssh": ("username", "password", *_KEY, *_BECOME),
    "become": _BECOME,
    "vault": ("password", "vault_id"),
    "git": ("username", "password", *_KEY),
    "awx": ("token", "username", "password"),
    "secret": ("value",),
}
NEEDS_ONE_OF: dict[CredentialKind, tuple[str, ...]] = {
    "ssh": ("username", "password", "ssh_key"),
    "become": _BECOME,
    "vault": ("password",),
    "git": ("password", "ssh_key"),
    "awx": ("token", "password"),
    "secret": ("value",),
}
PUBLIC_FIELDS = frozenset({"username", "become_method", "become_username", "vault_id"})
LONGEST_NAME = 200
LONGEST_VALUE = 65_536


class Credential(Struct, frozen=True):
    name: str
    kind: CredentialKind
    fields: dict[str, str]
    description: str = ""

    def __repr__(self) -> str:
        return f"<credential {self.name}>"

    @property
    def secrets(self) -> set[str]:
        """A key is also masked line by line, since output may indent or colour it."""
        values = {value for name, value in self.fields.items() if name not in PUBLIC_FIELDS}
        return values | {line for value in values for line in value.splitlines() if len(line) >= 16}


class Login(Struct, frozen=True):
    """How a playbook job connects, becomes another user and opens vaults."""

    fields: dict[str, str] = {}
    vaults: tuple[tuple[str, str], ...] = ()


def check(credential: Credential) -> None:
    """No reason quotes a value."""
    allowed, fields, reasons = FIELDS[credential.kind], credential.fields, []
    if not 0 < len(credential.name) <= LONGEST_NAME or not credential.name.isprintable() or "/" in credential.name:
        reasons.append(InvalidField("name", f"must be 1 to {LONGEST_NAME} printable characters, without /"))
    for name, value in fields.items():
        if name not in allowed:
            reasons.append(InvalidField(name, f"is no field of this kind, which has {', '.join(allowed)}"))
        elif len(value) > LONGEST_VALUE or "\0" in value:
            reasons.append(InvalidField(name, f"must be text of at most {LONGEST_VALUE:,} characters"))
        elif name not in ("ssh_key", "value") and not value.isprintable():
            reasons.append(InvalidField(name, "must be one line"))
        elif name == "token" and not value.isascii():
            reasons.append(InvalidField(name, "must be ASCII"))
    if not fields.keys() & set(needed := NEEDS_ONE_OF[credential.kind]):
        reasons.append(InvalidField("fields", f"must hold {' or '.join(needed)}"))
    if reasons:
        raise Refused(*reasons)
    if "ssh_key" in fields:
        unlocked_key(fields)


def unlocked_key(fields: Mapping[str, str]) -> bytes:
    """Return the private key without its passphrase, as `ssh-add` reads it."""
    from cryptography.hazmat.primitives import serialization as keys

    key = fields["ssh_key"].strip().replace("\r\n", "\n").encode() + b"\n"
    passphrase = fields.get("ssh_key_passphrase", "").encode() or None
    try:
        loaded = (keys.load_ssh_private_key if b"OPENSSH" in key else keys.load_pem_private_key)(key, passphrase)
        return loaded.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.NoEncryption())
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise Refused(InvalidField("ssh_key", "is no private key, or its passphrase is wrong or missing")) from None


def as_variables(by_variable: Mapping[str, Credential], called_vaults: Iterable[str]) -> Variables:
    withheld = set(called_vaults)
    return {
        name: Variable(each.fields["value"] if each.kind == "secret" else _as_map(each))
        for name, each in by_variable.items()
        if each.kind != "vault" and each.name not in withheld
    }


def _as_map(credential: Credential) -> dict[str, str]:
    """AnsibleForms says `user` where AWX says `username`."""
    user = {"user": credential.fields["username"]} if "username" in credential.fields else {}
    return {"name": credential.name} | user | credential.fields


def login(in_order: Sequence[Credential], called_vaults: Sequence[str]) -> Login:
    """The first SSH credential connects. The first become credential replaces what that says of becoming."""
    vaults = [each for each in in_order if each.kind == "vault" or each.name in called_vaults]
    first = {each.kind: each.fields for each in reversed(in_order) if each not in vaults}
    passwords = [
        (each.fields.get("vault_id", "default"), each.fields.get("password") or each.fields.get("value"))
        for each in vaults
    ]
    return Login(
        first.get("ssh", {}) | first.get("become", {}), tuple((name, word) for name, word in passwords if word)
    )
