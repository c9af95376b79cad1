from sqlalchemy import event, insert, text

from app.services.incidents import jobs
from app.store.engine import DISK_FULL
from app.store.tables.jobs import job_requests
from tests.support.rig import SCHOOL, meter_entry, school_load

ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'job_requests'"


def ran_out_of_space(rig, keys, attempts):
    job = {"name": "forecast", "sqlstate": DISK_FULL, "failed_at": rig.now, "finished_at": rig.now}
    with rig.engine.begin() as db:
        db.execute(insert(job_requests), [job | {"key": str(key), "attempts": attempts} for key in keys])
        db.execute(text("ANALYZE job_requests"))


def problems(rig):
    return rig.client(base="").get("/healthz").json()["problems"]


def test_a_full_disk_is_found_without_reading_the_jobs_that_have_recovered(rig):
    ran_out_of_space(rig, range(3_000), attempts=0)
    assert "the disk is full" not in problems(rig)
    ran_out_of_space(rig, ["main"], attempts=1)
    counts = []

    @event.listens_for(rig.engine, "before_cursor_execute")
    @event.listens_for(rig.engine, "after_cursor_execute")
    def count(_db, cursor, *_):
        counts.append(cursor.connection.execute(ROWS_READ).fetchone()[0])

    assert "the disk is full" in problems(rig)
    assert sum(counts[1::2]) - sum(counts[::2]) == 1


def test_a_full_disk_is_known_by_its_code_in_whatever_language_the_database_speaks(rig, monkeypatch):
    no_space = text("DO $$ BEGIN RAISE disk_full USING MESSAGE = 'Auf dem Gerät ist kein Platz'; END $$")
    monkeypatch.setattr(jobs, "judge", lambda db, *_: db.execute(no_space))
    rig.configure(SCHOOL + meter_entry())
    rig.push("main", school_load("2025-02-01", "2025-02-02"))
    assert "the disk is full" not in problems(rig)
    rig.work(("judge",), may_fail=True)
    assert "the disk is full" in problems(rig)
