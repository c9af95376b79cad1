"""What the sources that find whole files have in common. Their files go through an import, report and all."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import IO, Self

from pydantic import model_validator

from app.connectors.sources.source import Batch, Source
from app.core.errors import Invalid
from app.core.fields import Id
from app.ingest.exports.options import ReadOptions
from app.ingest.request import Destination, IncomingFile


class FileSource(Source, ReadOptions):
    meter: Id | None = None
    """The one meter, or signal, that the files are for."""
    column: str | None = None
    site: Id | None = None
    """Instead of `meter`: each series goes to the site's meter or signal with its id or name."""
    series: dict[str, Id] = {}
    """From the files' names to ids, where they differ."""

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if bool(self.meter) == bool(self.site):
            raise Invalid("give either `meter`, for files of one meter, or `site`, for files of several")
        if self.series if self.meter else self.column:
            raise Invalid("`column` goes with `meter`, and `series` with `site`")
        return self

    @property
    def options(self) -> ReadOptions:
        return ReadOptions.model_validate(self.model_dump(include=set(ReadOptions.model_fields)))

    @property
    def destination(self) -> Destination:
        return Destination(self.meter, self.column, self.site, self.series)

    @property
    def digest(self) -> str:
        """Differs whenever the files are to be read in another way, or into other meters."""
        asked = repr((self.destination, self.options.model_dump(exclude_none=True)))
        return hashlib.sha256(asked.encode()).hexdigest()[:16]

    def every_file(self, now: datetime) -> list[IncomingFile]:
        """All that are there now, whether or not they are ready to be imported."""
        return [batch.file for batch in self.fetch(None, now) if batch.file]

    def batch_of(self, opener: Callable[[], IO[bytes]], filename: str, version: str) -> Batch:
        """Wraps a file for import. Its version includes the options, so that changing them has it read again."""
        file = IncomingFile(opener, filename, self.destination, self.options, f"{version} {self.digest}")
        return replace(Batch.empty(), file=file)
