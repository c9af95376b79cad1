"""A database as the first migration made it, with data in it, opens whole in this release."""

import json

from sqlalchemy import text

from app.store.engine import connect
from app.store.migrate import migrate
from tests.support.rig import Rig, at

# Written out, because today's code writes today's tables.
FIRST_SCHEMA_DATA = """
INSERT INTO sites VALUES ('school', 'America/New_York', 'Old School', 'US-MA', '{"price": 0.2}', 'normal', false);
INSERT INTO meters (id, site, kind, unit, interval, stamp, factor, name, retired, from_file)
    VALUES ('main', 'school', 'power', 'kW', '1 hour', 'start', 1, 'Main', false, false);
INSERT INTO readings SELECT 1, time, 20 + extract(hour FROM time), false
    FROM generate_series('2025-01-24T05:00Z'::timestamptz, '2025-02-05T16:00Z', '1 hour') AS time;
INSERT INTO meter_states (meter, first_reading_at, last_reading_at, last_value, last_arrival_at, waiting_for)
    VALUES (1, '2025-01-24T05:00Z', '2025-02-05T16:00Z', 36, '2025-02-05T17:00Z', NULL);
INSERT INTO runs (meter, day, issued_at, origin, model, settings, versions, details, input_count, input_mean)
    VALUES (1, '2025-02-03', '2025-02-03T07:00Z', 'live', 'forest', '{"band": 0.95}', '{}', '{}', 240, 31.5);
INSERT INTO forecasts VALUES (
    1, 1, 1, '2025-02-04', true,
    ARRAY(SELECT generate_series('2025-02-04T05:00Z'::timestamptz, '2025-02-05T04:00Z', '1 hour')),
    array_fill(19, '{24}'), array_fill(42, '{24}'), array_fill(30, '{24, 9}'), array_fill(30, '{24, 9}')
);
INSERT INTO signals (id, site, role, from_file) VALUES ('closed', 'school', 'closed', false);
INSERT INTO signal_values VALUES (1, '2025-01-27T05:00Z', 1);
INSERT INTO tokens (name, role, digest, created_at) VALUES ('wall', 'viewer', sha256('an-old-token'), now());
"""


def test_an_upgrade_from_the_first_migration_keeps_everything_and_carries_on(new_database, tmp_path):
    url = new_database("template0")
    for target, statements in (("0001", FIRST_SCHEMA_DATA), ("head", "SELECT 1")):
        with connect(url).begin() as db:
            migrate(db, target)
            db.execute(text(statements.replace(":", r"\:")))
    rig = Rig(url, tmp_path)
    rig.work()

    assert rig.ok(rig.client("an-old-token").get("/sites/school"))["tariff"]["price"] == 0.2
    readings = rig.frame("/meters/main/readings")
    assert len(readings) == 300 and (readings.value == 20 + readings.index.hour).all()
    issued = readings[at("2025-02-04") : at("2025-02-04 23:00")]
    assert (issued.expected == 30).all() and (issued.origin == "live").all() and issued.flagged.sum() == 1
    assert [item["value"] for item in rig.items("/signals/closed/values")] == [1]
    assert rig.items("/meters/main/forecast") and rig.items("/meters/main/runs")[0]["day"] == "2025-02-05"
    rig.close()


def test_an_old_report_says_in_a_field_that_its_times_were_ends(new_database):
    notes = [["Converted.", "Each time is the end of its interval."], []]
    report = json.dumps({"series": [{"notes": each} for each in notes]})
    with connect(new_database("template0")).begin() as db:
        migrate(db, "0015")
        db.execute(text(FIRST_SCHEMA_DATA.split(";")[0]))
        columns = "site, by, status, progress, started_at, updated_at, report"
        row = "'school', 'admin', 'stored', 1, now(), now(), CAST(:report AS jsonb)"
        db.execute(text(f"INSERT INTO imports ({columns}) VALUES ({row})"), {"report": report})
        migrate(db, "head")
        series = db.scalar(text("SELECT report -> 'series' FROM imports"))
    assert series == [{"notes": notes[0], "stamp": "end"}, {"notes": []}]
