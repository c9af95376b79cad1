"""The sources that `make_feeds.py` lets release 0.1.0 read. They use nothing of meterwatch, so any version can."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

NOW = datetime(2025, 2, 5, 17, tzinfo=UTC)
HOURS = [NOW - timedelta(hours=hours) for hours in range(120, 0, -1)]
RAW = {time: 1.0 + at % 7 for at, time in enumerate(HOURS)}
CHANGES = {0: 40, 1.1: 46, 1.6: 40, 2.9: 50, 3: 60, 5.3: 70, 6: "unavailable", 60: 10, 64.2: 15, 64.4: 10, 117: 20}
STATES = {"sensor.power": [(HOURS[0] + timedelta(hours=hours), state) for hours, state in CHANGES.items()]}
STATES["sensor.air"] = [(HOURS[0], 4), (HOURS[6], "unavailable"), (HOURS[60], 6)]
STATES["sensor.total"] = [(time - timedelta(minutes=30), 1000 + 10 * at) for at, time in enumerate(HOURS)]
METERS = ("ct", "zoned", "filed", "sensor", "sent", "fed", "alone", "old", "older")


def lay_out(folder, until=NOW):
    """Writes the historian's rows before `until`, and the folder's file."""
    with closing(sqlite3.connect(folder / "trend.db")) as database, database:
        database.executescript("DROP TABLE IF EXISTS trend; CREATE TABLE trend (time, value)")
        rows = [(f"{time:%F %T}", value) for time, value in RAW.items() if time < until]
        database.executemany("INSERT INTO trend VALUES (?, ?)", rows)
    (export := folder / "drop/export.csv").parent.mkdir(exist_ok=True)
    export.write_text(as_file(HOURS[:48], "%F %T"))
    os.utime(export, (NOW.timestamp(),) * 2)


def as_file(times, written="%FT%TZ"):
    return "time,kW\n" + "".join(f"{time:{written}},{RAW.get(time, 5)}\n" for time in times)


def config(home_assistant, broker_port, factor=80, zone="UTC"):
    """The historian's path is part of what 0.1.0 remembered, so it is the same in every working directory."""
    entry = '[meters.{}]\nsite = "school"\nkind = "power"\nunit = "kW"\ninterval = "1h"\nfactor = {}\n'
    meters = "".join(entry.format(id, factor if id == "ct" else 1) for id in METERS)
    return f"""
[sites.school]
timezone = "America/New_York"
{meters}
[meters.total]
site = "school"
kind = "counter"
unit = "kWh"
interval = "1h"
[signals.air]
site = "school"
role = "temperature"
[sources.ct]
type = "sql"
url = "sqlite:////proc/self/cwd/trend.db"
query = "SELECT time, value AS ct FROM trend WHERE time >= :since"
timezone = "UTC"
[sources.zoned]
type = "sql"
url = "sqlite:////proc/self/cwd/trend.db"
query = "SELECT time, value AS zoned FROM trend WHERE time >= :since"
timezone = "{zone}"
[sources.drop]
type = "folder"
path = "drop"
meter = "filed"
timezone = "{zone}"
[sources.home]
type = "http"
url = "{home_assistant}/api/history/period/{{since}}"
params = {{ end_time = "{{until}}", filter_entity_id = "{",".join(STATES)}", minimal_response = "" }}
headers = {{ Authorization = "Bearer hunter2" }}
history = "6d"
window = "1d"
reread = "1h"
points = [{{ name = "*.0.entity_id", time = "*.*.last_changed", value = "*.*.state" }}]
series = {{ "sensor.power" = "sensor", "sensor.air" = "air", "sensor.total" = "total" }}
[sources.broker]
type = "mqtt"
host = "127.0.0.1"
port = {broker_port}
username = "me"
password = "hunter2"
listen = "1s"
points = [{{ topic = "meters/sent", series = "sent", value = "kw", time = "at" }}]
"""
