"""The interface that every protocol implements."""

import importlib.util
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, ClassVar

import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from app.connectors.sources.credentials import credentials_in
from app.core.durations import Duration
from app.core.errors import Invalid, UserError
from app.core.fields import EARLIEST
from app.ingest.calendar_events import CalendarEvent
from app.ingest.request import IncomingFile


def _only_a_host(host: str) -> str:
    """A whole URL here would be looked up as a name, and shown in the error with any password in it."""
    if "/" in host or "@" in host or host.count(":") == 1:
        raise Invalid("is only a name or an IP address; the port has a key of its own")
    return host


Host = Annotated[str, Field(min_length=1), AfterValidator(_only_a_host)]


class Unreadable(UserError):
    """The source could not be read this time."""


def beside_configuration(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at the configuration file's folder, wherever the service was started from."""
    return Path((info.context or {}).get("folder") or Path.cwd(), path.expanduser()).absolute()


LocalPath = Annotated[Path, AfterValidator(beside_configuration)]


def require(library: str, extra: str) -> None:
    if importlib.util.find_spec(library) is None:
        raise Unreadable(f"this source needs the library {library}; install it with: pip install 'meterwatch[{extra}]'")


@dataclass
class Batch:
    rows: pd.DataFrame
    """Columns `series` (a meter's or signal's id), `time` (UTC) and `value` (finite). A later row corrects.

    Two more are optional. `zone` names which of several points of the series a row is from. Where `whole_day` is
    true, only the date of `time` was given, and it means that day at the series' own site.

    Rows that are states, and not samples, also have `until`, `began` and `lost`, as `app.ingest.states` describes.
    """
    rejected: dict[str, int] = field(default_factory=dict)
    """How many rows could not be used, by reason."""
    examples: list[str] = field(default_factory=list)
    """A few of those rows, as they came."""
    replaces: dict[str, datetime] = field(default_factory=dict)
    """Signals of which these rows are the whole truth from a time on, so that what is not among them is deleted."""
    events: Sequence[CalendarEvent] = ()
    """Those of a calendar, whose titles name the days that it closes."""
    file: IncomingFile | None = None
    """A whole export, in place of rows."""

    @classmethod
    def empty(cls) -> "Batch":
        types = {"series": "str", "time": "datetime64[us, UTC]", "value": "float64"}
        return cls(pd.DataFrame(columns=list(types)).astype(types))

    @classmethod
    def missing(cls, count: int, reason: str, example: str | None = None) -> "Batch":
        """Reports rows that could not be had, without failing the pull."""
        return cls(cls.empty().rows, {reason: count}, [example] if example else [])


class Source(BaseModel):
    """A `[sources.NAME]` entry of the configuration file, which knows how to fetch its rows."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    type: str
    every: Duration = Field(timedelta(minutes=5), ge=timedelta(seconds=1))
    timeout: Duration = Field(timedelta(minutes=1), ge=timedelta(seconds=1))
    reread: Duration = timedelta(days=2)
    """How far behind the newest row a later pull starts, because rows arrive late and get corrected."""

    listens: ClassVar[bool] = False
    """Whether `fetch` waits for rows for a long while, and may be left after any batch."""

    @property
    def keeps_history(self) -> bool:
        """Where it does not, what is missed is lost, so a failed pull is soon tried again."""
        return not self.listens

    @property
    def zone_of_history(self) -> str | None:
        """The `timezone` of a source whose rows can be read again in another."""
        return None

    @property
    def may_lag(self) -> bool:
        """Whether rows can turn up in its history from before the time at which a pull starts."""
        return False

    def earliest(self, now: datetime) -> datetime:
        """The furthest back that it is ever asked."""
        return EARLIEST

    def secrets(self) -> list[str]:
        """What must be blanked from any text about this source."""
        return credentials_in(self.model_dump())

    @abstractmethod
    def fetch(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        """Rows from `since` on, or all history where that is None. Raises if the source cannot be read."""

    def sample(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        """As `fetch`, for a trial: it takes nothing away from a running service."""
        return self.fetch(since, now)
