from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.core.durations import Duration
from app.core.grid import Kind, Stamp

Status = Literal["dry_run", "reading", "storing", "stored", "refused", "interrupted", "undone"]


class Omission(BaseModel):
    reason: str
    count: int
    lines: list[int] = Field(description="The first 20")


class PreviewValue(BaseModel):
    time: datetime
    value: float


class ImportedSeries(BaseModel):
    id: str
    type: Literal["meter", "signal"]
    column: str = Field(description="What the file calls it")
    unit: str | None
    first: datetime
    last: datetime
    new: int = 0
    replaced: int = Field(0, description="Values that took the place of another")
    unchanged: int = 0
    estimated: int = Field(description="Marked so in the file, or spread over several intervals")
    stamp: Stamp | None = Field(None, description="Whether the file's times were taken to start or end their intervals")
    stamp_assumed: bool = Field(False, description="Nothing in the file or the meter said so")
    notes: list[str]
    skipped: list[Omission]
    preview: list[PreviewValue] = Field(description="The first readings, as they are stored")


class ImportedColumn(BaseModel):
    name: str
    used: bool
    use: str = Field(description="What it was read as, or why it was set aside")


class UnusedSeries(BaseModel):
    """A series of the file that nothing took, with what the file makes plain about it."""

    column: str
    reason: str = Field("", description="Why it was not taken")
    suggested_id: str
    could_be_meter: bool
    kind: Kind | None
    unit: str | None
    interval: Duration | None
    stamp: Stamp | None
    values: int
    first: datetime
    last: datetime
    preview: list[PreviewValue] = Field(description="Its first values, as written")


class ImportReport(BaseModel):
    timezone: str = Field("UTC", description="The site's")
    rows: int = 0
    understood: list[str] = []
    columns: list[ImportedColumn] = []
    skipped: list[Omission] = Field([], description="Whole rows; each series lists its own skipped values")
    series: list[ImportedSeries] = []
    unused: list[UnusedSeries] = []


class ImportSummary(BaseModel):
    id: int | None = Field(description="Null for a dry run")
    site: str
    filename: str | None = None
    by: str
    source: str | None = None
    status: Status = Field(description="Nothing of an import is stored unless this is `stored`")
    progress: float = Field(description="From 0 to 1")
    started_at: datetime
    error: str | None = None
    new: int = 0
    replaced: int = 0
    unchanged: int = 0
    doubts: list[str] = Field([], description="What its sender would have been asked, had it been allowed to read")


class Import(ImportReport, ImportSummary):
    pass


class Undone(BaseModel):
    removed: int = 0
    restored: int = 0
    kept: int = Field(0, description="Values that something else has changed since, and that were left as they are")
