"""The settings that come from environment variables."""

import os

from onward.workflow.problems import Refused


def whole_number(name: str, default: int, lowest: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or len(text) > 9 or int(text) < lowest:
        raise Refused(f'{name} must be a whole number from {lowest}, not "{text}"')
    return int(text)


def max_jobs() -> int:
    return whole_number("ONWARD_MAX_JOBS", 32, 1)


def keep_days() -> int:
    return whole_number("ONWARD_KEEP_DAYS", 120, 0)


def lease_seconds() -> int:
    return whole_number("ONWARD_LEASE_SECONDS", 20, 3)


def requests_per_minute() -> int:
    return whole_number("ONWARD_REQUESTS_PER_MINUTE", 12_000, 1)


def public_url() -> str:
    return os.environ.get("ONWARD_URL", "").rstrip("/")
