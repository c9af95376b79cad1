"""The interface that every protocol implements."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from app.durations import Duration


@dataclass
class Batch:
    rows: pd.DataFrame
    """Columns `series` (a meter's or signal's id), `time` (UTC) and `value` (finite). A later row corrects."""
    rejected: dict[str, int] = field(default_factory=dict)
    """How many rows could not be used, by reason."""
    examples: list[str] = field(default_factory=list)
    """A few of those rows, as they came."""


class Source(BaseModel):
    """A `[sources.NAME]` entry of the configuration file, which knows how to fetch its rows."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    type: str
    every: Duration = Field(timedelta(minutes=5), ge=timedelta(seconds=1))
    timeout: Duration = Field(timedelta(minutes=1), ge=timedelta(seconds=1))

    @abstractmethod
    def fetch(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        """Rows from `since` on, or all history where that is None. Raises if the source cannot be read."""
