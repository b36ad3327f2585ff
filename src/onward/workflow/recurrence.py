"""When a schedule is due, by cron or by RRULE. Both count in the wall-clock time of a zone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from dateutil import rrule

from onward.workflow.model import Schedule

MOST_STEPS = 500_000
_START = re.compile(r"DTSTART(?:;TZID=([^:]+))?:(\d{8}T\d{6})(Z?)")
_PART = re.compile(
    r"(FREQ|INTERVAL|COUNT|UNTIL|WKST|BY(SECOND|MINUTE|HOUR|DAY|MONTHDAY|YEARDAY|WEEKNO|MONTH|SETPOS))=.+"
)
_SHORT_STEPS = {"SECONDLY": timedelta(seconds=1), "MINUTELY": timedelta(minutes=1), "HOURLY": timedelta(hours=1)}
# With a short step, a search for a date that these never allow would take hours.
_BY_DATE = {"BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "BYSETPOS"}


class BadRule(Exception):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def check(schedule: Schedule) -> None:
    if bool(schedule.cron) == bool(schedule.rrule):
        raise BadRule("cron", 'give either "cron" or "rrule"')
    _times(schedule, datetime.now(UTC))


def following(schedule: Schedule, moment: float) -> float | None:
    """Return the first time after `moment`, in seconds since the epoch, or None if the rule has run out."""
    times = (each.timestamp() for each in _times(schedule, datetime.fromtimestamp(moment, UTC)))
    try:
        return next((each for each in times if each > moment), None)
    except (ValueError, OverflowError):  # Its parts never coincide, or all its times are excluded.
        return None


def _times(schedule: Schedule, moment: datetime) -> Iterator[datetime]:
    zone = _zone("timezone", schedule.timezone)
    try:
        if schedule.cron:
            return CronSim(schedule.cron, moment.astimezone(zone))
        return iter(_recurrence(schedule.rrule or "", zone, moment))
    except (CronSimError, ValueError, OverflowError) as error:
        key = "cron" if schedule.cron else "rrule"
        raise BadRule(key, f'cannot read "{key}": {error}') from None


def _zone(key: str, name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadRule(key, f'"{name}" is no time zone. Give one such as Europe/Berlin') from None


def _recurrence(text: str, zone: ZoneInfo, moment: datetime) -> rrule.rruleset:
    first, *lines = text.split() or [""]
    if not (found := _START.fullmatch(first)) or not any(line.startswith("RRULE:") for line in lines):
        raise ValueError("write it as in DTSTART:20300101T090000 RRULE:FREQ=DAILY")
    zone = _zone("rrule", "UTC" if found[3] else found[1] or zone.key)
    start = datetime.strptime(found[2], "%Y%m%dT%H%M%S").replace(tzinfo=zone)
    times = rrule.rruleset()
    for line in lines:
        kind, _, rule = line.partition(":")
        if kind not in ("RRULE", "EXRULE"):
            raise ValueError(f"only RRULE and EXRULE may follow DTSTART, not {kind}")
        (times.rrule if kind == "RRULE" else times.exrule)(_bounded(_rule(rule, start, moment)))
    return times


def _bounded(rule: rrule.rrule) -> Any:
    """An EXRULE can take away every time, and the search for the next would never end."""
    for steps, each in enumerate(rule):
        if steps > MOST_STEPS:
            raise OverflowError
        yield each


def _rule(text: str, start: datetime, moment: datetime) -> rrule.rrule:
    if unknown := [part for part in text.rstrip(";").split(";") if not _PART.fullmatch(part)]:
        raise ValueError(f'unknown part "{unknown[0]}"')
    parts = dict(part.split("=", 1) for part in text.rstrip(";").split(";"))
    if "FREQ" not in parts or (interval := int(parts.get("INTERVAL", 1))) < 1:
        raise ValueError("it needs FREQ, and an INTERVAL of 1 or more")
    if step := _SHORT_STEPS.get(parts["FREQ"]):
        if slow := _BY_DATE & parts.keys():
            raise ValueError(f"{min(slow)} needs a FREQ of DAILY or longer")
        if "COUNT" not in parts:  # Leap over the past, less the two hours by which a clock may be changed.
            start += max(0, (moment - start - timedelta(hours=2)) // (step * interval)) * step * interval
    if len(until := parts.get("UNTIL", "Z")) > 1 and not until.endswith("Z"):
        local = datetime.strptime(until if "T" in until else f"{until}T235959", "%Y%m%dT%H%M%S")
        parts["UNTIL"] = f"{local.replace(tzinfo=start.tzinfo).astimezone(UTC):%Y%m%dT%H%M%S}Z"
    rule = rrule.rrulestr(";".join(map("=".join, parts.items())), dtstart=start)
    assert isinstance(rule, rrule.rrule)
    return rule
