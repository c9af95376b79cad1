"""A file, read into what the mathematics takes."""

from dataclasses import dataclass
from typing import get_args

import pandas as pd

from app.analysis.grid import Grid, Kind
from app.analysis.history import History
from app.analysis.holidays import check_country
from app.analysis.signals import Role
from app.durations import parse_duration
from app.errors import Invalid
from app.offline.options import FileOptions


@dataclass(frozen=True)
class Meter:
    name: str
    kind: Kind
    unit: str
    history: History


@dataclass(frozen=True)
class Inputs:
    name: str
    meters: list[Meter]
    context: dict[str, pd.Series]
    """Every signal by its column's name, at its own times, without NaN."""
    notes: list[str]
    """What the reader assumed, mended or left out."""


def load(options: FileOptions) -> Inputs:
    if not (options.timezone and options.kind and options.unit and options.interval):
        raise Invalid("give --timezone, --kind, --unit and --interval")
    table = pd.read_csv(options.file, index_col=0)
    table.index = pd.to_datetime(table.index, utc=True).as_unit("us").rename("time")
    context = {name: table[name].dropna().astype(float) for name in options.context or ()}
    signals = {role: context[role] for role in get_args(Role) if role in context}
    grid = Grid(options.timezone, parse_duration(options.interval))
    country = options.country and check_country(options.country)
    meters = [
        Meter(name, options.kind, options.unit, History(grid, table[name].dropna().astype(float), signals, country))
        for name in options.column or [name for name in table if name not in context]
    ]
    return Inputs(options.file.name, meters, context, [])
