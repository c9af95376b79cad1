"""A SQLite historian, and the source that reads it."""

import sqlite3
from contextlib import closing

import pandas as pd

from tests.support.rig import SCHOOL, at, meter_entry

QUERY = "SELECT point AS series, stamp AS time, value FROM trend WHERE stamp >= :since"
PULLS = ("connect", "judge")


class Historian:
    def __init__(self, rig):
        self.rig, self.path = rig, rig.folder / "trend.db"

    def configure(self, more="", query=QUERY, settings="", file="trend.db", zone="UTC"):
        entry = f'[sources.historian]\ntype = "sql"\nurl = "sqlite:///{file}"\nquery = "{query}"\ntimezone = "{zone}"\n'
        self.rig.configure(SCHOOL + meter_entry() + more + entry + settings)

    def log(self, *rows):
        """A time is a local one at the school, or in a list exactly as it is to be stored."""
        written = [
            (name, time[0] if isinstance(time, list) else f"{at(time):%F %T}", value) for name, time, value in rows
        ]
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS trend (point, stamp, value)")
            database.executemany("INSERT INTO trend VALUES (?, ?, ?)", written)

    def purge(self, before):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("DELETE FROM trend WHERE stamp < ?", [before])

    def pull(self, **wait):
        self.rig.advance(**wait or {"minutes": 5})
        self.rig.work(PULLS, may_fail=True)
        return self.rig.get("/sources/historian")


def values(rig, path="/meters/main/readings"):
    return {pd.Timestamp(item["time"]): item["value"] for item in rig.items(path) if item["value"] is not None}


def local(stamped):
    return {at(time): value for time, value in stamped.items()}


def signal_entry(id, role):
    return f'[signals.{id}]\nsite = "school"\nrole = "{role}"\n'
