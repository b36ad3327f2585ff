"""The registry of texts that ansible-core masks in its output. It exists from version 2.22."""

from collections.abc import Iterable, Iterator
from typing import Any

from ansible.release import __version__

FEW_SECRETS = 100
MASKS_SECRETS = not __version__.startswith("2.21.")

if MASKS_SECRETS:
    from ansible.module_utils._internal._secrets import _Fixed4Matcher, _secret_masker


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


def _places(word: str, text: str) -> Iterator[tuple[int, int]]:
    start = -1
    while (start := text.find(word, start + 1)) >= 0:
        yield start, start + len(word)


def install() -> None:
    """ansible-core takes a step in Python for each character of a text. A search for each secret is quicker."""
    if not MASKS_SECRETS:
        return
    scan = _Fixed4Matcher.spans

    def spans(matcher: Any, text: str) -> Any:
        words = _secret_masker._forms
        if matcher is not _secret_masker._matcher or len(words) > min(FEW_SECRETS, len(text)):
            return scan(matcher, text)
        return sorted(place for word in tuple(words) for place in _places(word, text))

    _Fixed4Matcher.spans = spans
