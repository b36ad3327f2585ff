"""The registry of texts that ansible-core masks in its output. It exists from version 2.22."""

from collections.abc import Iterable
from typing import Any

from ansible.release import __version__

MASKS_SECRETS = not __version__.startswith("2.21.")

if MASKS_SECRETS:
    from ansible.module_utils._internal._secrets import _secret_masker


def known() -> frozenset[str]:
    return frozenset(_secret_masker._secrets) if MASKS_SECRETS else frozenset()


def count() -> int:
    return len(_secret_masker._secrets) if MASKS_SECRETS else 0


def register(secrets: Iterable[str]) -> None:
    if MASKS_SECRETS:
        _secret_masker.register_secret_texts(secrets)


def for_module(parameters: str) -> dict[str, Any]:
    """Return the arguments that make the module loader on the host mask the secrets in these parameters."""
    return {"secrets": sorted(_secret_masker.secrets_in_json(parameters))} if MASKS_SECRETS else {}


def for_task_context() -> dict[str, Any]:
    """A task's context would otherwise subscribe to new secrets for the life of the process."""
    return {"_new_secrets": None} if MASKS_SECRETS else {}
