"""Dates and times as files write them. One that can be read in two ways is not read."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

from dateutil import parser

LAST_SECOND = time(23, 59, 59)
# Counts since 1970 in seconds, or in thousandths, millionths or billionths, from 1973 on.
_EPOCH_COUNT = re.compile(r"\d{9,19}(\.\d*)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}")
_DOTTED = re.compile(r"\d\d?\.\d\d?\.")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
# What a spelling leaves open differs between its readings with these two.
_FILLERS = datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1)
_LONGEST_SPELLING = 64


def as_time(value: Any, time_of_day: time = time.min) -> datetime | None:
    """In UTC, which is also the zone of a value without one. A bare day gets `time_of_day`."""
    if value is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        moment = value if isinstance(value, date) else _parsed(str(value).strip()[: _LONGEST_SPELLING + 1])
        if isinstance(moment, datetime):
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if moment:
            return datetime.combine(moment, time_of_day, UTC)
    return None


@lru_cache(maxsize=1024)
def _parsed(text: str) -> date | None:
    if _EPOCH_COUNT.fullmatch(text):
        seconds = float(text)
        while seconds >= 1e11:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    with suppress(ValueError):
        return date.fromisoformat(text) if _DAY.fullmatch(text) else datetime.fromisoformat(text)
    if len(text) > _LONGEST_SPELLING or not (year := _YEAR.search(text)):
        return None
    # After a year comes the month, and dots put the day first. But 03/04/2027 is in March or in April.
    orders = (False, False) if year.start() == 0 else (bool(_DOTTED.match(text)), True)
    first, second = (
        parser.parse(text, default=filler, dayfirst=day_first, tzinfos=_offset)
        for filler, day_first in zip(_FILLERS, orders, strict=True)
    )
    if first.date() != second.date():
        return None
    return first if first.hour == second.hour else first.date()


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:
        raise ValueError("A name such as CST or IST stands for several zones.")
    return seconds
