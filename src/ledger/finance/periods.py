"""Days and months in the shop's time zone."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.domain.common.errors import BadInput
from ledger.domain.streams.administration import Administration

BEGINNING = datetime(1990, 1, 1, tzinfo=UTC)
END = datetime(2200, 1, 1, tzinfo=UTC)


class Period(NamedTuple):
    """From `start`, up to but not including `end`."""

    start: datetime = BEGINNING
    end: datetime = END

    def holds(self, moment: datetime) -> bool:
        return self.start <= moment < self.end


def zone_of(admin: Administration) -> ZoneInfo:
    return ZoneInfo(admin.policy.accounting.time_zone)


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def days(first: str | None, last: str | None, zone: ZoneInfo) -> Period:
    """Both days are included."""
    period = Period(
        midnight(_day(first), zone) if first else BEGINNING,
        midnight(_day(last) + timedelta(days=1), zone) if last else END,
    )
    if period.start >= period.end:
        raise BadInput(f"The period from {first} to {last} is empty.")
    return period


def month(name: str, admin: Administration) -> Period:
    """A closed month keeps its edges, and the next starts where it ended, even if the time zone changes."""
    if not re.fullmatch(r"2[01][0-9]{2}-(0[1-9]|1[0-2])", name):
        raise BadInput(f"{name[:20]!r} is not a month. Write it like 2026-11.")
    if closing := admin.closings.get(name):
        return Period(closing.starts_at, closing.ends_at)
    later = (closed.policy_version for closed in admin.closings.values() if closed.month > name)
    zone = ZoneInfo(admin.policies[next(later, admin.policy_version)].policy.accounting.time_zone)
    first = date.fromisoformat(f"{name}-01")
    before = admin.closings.get(f"{first - timedelta(days=1):%Y-%m}")
    return Period(before.ends_at if before else midnight(first, zone), midnight(day_after(name), zone))


def day_after(month_name: str) -> date:
    return (date.fromisoformat(f"{month_name}-01") + timedelta(days=31)).replace(day=1)


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
        if BEGINNING.year <= day.year < END.year:
            return day
    except ValueError:
        pass
    raise BadInput(f"{text[:20]!r} is not a date. Write it like 2026-11-30.")
