"""Dates and times as files write them. One that can be read in two ways is not read."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from dateutil import parser

LAST_SECOND = time(23, 59, 59)
# Counts since 1970 in seconds, or in thousandths, millionths or billionths, from 1973 on.
_EPOCH_COUNT = re.compile(r"\d{9,19}(\.\d*)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}")
_DOTTED = re.compile(r"\d\d?\.\d\d?\.")
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-]\d{4}")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
# What a spelling leaves open differs between its readings with these two.
_FILLERS = datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1)
_LONGEST_SPELLING = 64
_VALUES_SAMPLED = 20


def is_day_first(column: Iterable[Any]) -> bool | None:
    """Whether a column's dates such as 03/04/2027 start with the day, if those past the 12th all agree."""
    spellings = (_DAY_AND_MONTH.match(value) if isinstance(value, str) else None for value in column)
    if not any(first := list(islice(spellings, _VALUES_SAMPLED))):
        return None  # Most columns have other spellings, and are not read to their end.
    pairs = {(int(found[1]), int(found[2])) for found in chain(first, spellings) if found}
    orders = {left > 12 for left, right in pairs if (left > 12) != (right > 12)}
    return orders.pop() if len(orders) == 1 else None


def as_time(value: Any, time_of_day: time = time.min, day_first: bool | None = None) -> datetime | None:
    """In UTC, which is also the zone of a value without one. A bare day gets `time_of_day`."""
    if value is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        is_parsed = isinstance(value, date)
        moment = value if is_parsed else _parsed(str(value).strip()[: _LONGEST_SPELLING + 1], day_first)
        if isinstance(moment, datetime):
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if moment:
            return datetime.combine(moment, time_of_day, UTC)
    return None


@lru_cache(maxsize=1024)
def _parsed(text: str, day_first: bool | None) -> date | None:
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
    if day_first is not None and _DAY_AND_MONTH.match(text):
        orders = (day_first, day_first)
    first, second = (
        parser.parse(text, default=filler, dayfirst=order, tzinfos=_offset)
        for filler, order in zip(_FILLERS, orders, strict=True)
    )
    if first.date() != second.date():
        return None
    return first if first.hour == second.hour else first.date()


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:
        raise ValueError("A name such as CST or IST stands for several zones.")
    return seconds
