"""`from` and `to` in a query."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Query

from app.errors import Invalid
from app.fields import EARLIEST, LATEST

_HELP = "ISO 8601. A date, or a time without an offset, is in the site's zone."


def parse_time(name: str, text: str, timezone: str) -> datetime:
    """Clamped to the years that can hold data, so that any span may be asked for."""
    # An offset's + that was not escaped arrives as a space.
    mended = re.sub(r"(?<=:\d\d)((?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text.strip())
    try:
        time = datetime.fromisoformat(mended)
    except ValueError:
        raise Invalid(
            f"{name}: {text[:40]!r} is not a time; write it like 2026-01-31 or 2026-01-31T08:00:00Z"
        ) from None
    return min(max(time.replace(tzinfo=time.tzinfo or ZoneInfo(timezone)), EARLIEST), LATEST).astimezone(UTC)


def resumed(start: datetime, after: str | None) -> datetime:
    """Where the next page of a list that is keyed by time begins."""
    return parse_time("after", after, "UTC") + timedelta(microseconds=1) if after else start


@dataclass(frozen=True)
class AskedSpan:
    start: str | None
    stop: str | None

    def resolve(self, timezone: str, start: datetime = EARLIEST, stop: datetime = LATEST) -> tuple[datetime, datetime]:
        """[from, to), with these defaults for what was left out."""
        start = parse_time("from", self.start, timezone) if self.start else start
        stop = parse_time("to", self.stop, timezone) if self.stop else stop
        if self.start and self.stop and stop < start:
            raise Invalid("to: is before from")
        return start, stop


async def _asked(
    start: Annotated[str | None, Query(alias="from", description=_HELP, examples=["2026-01-05"])] = None,
    stop: Annotated[str | None, Query(alias="to", description=f"Not included. {_HELP}")] = None,
) -> AskedSpan:
    return AskedSpan(start, stop)


Span = Annotated[AskedSpan, Depends(_asked)]
