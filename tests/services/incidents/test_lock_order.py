"""A request runs into another transaction that is half done, and both succeed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select, text, update

from app.services.catalog.meters import get_meter
from app.services.catalog.states import lock_meters
from app.services.incidents.ledger import close_all
from app.services.incidents.watch import watch_of
from app.services.jobs.fence import Fence
from app.services.jobs.queue import announce
from app.services.series.readings import store_readings
from app.services.series.unjudged import mark_unjudged
from app.store.tables.meters import meters
from app.store.tables.sites import sites
from tests.support.judged_school import START
from tests.support.processes import wait_until

BLOCKED = text("SELECT EXISTS (SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid)))")


@pytest.fixture(autouse=True)
def editable(school):
    with school.engine.begin() as db:
        for table in (sites, meters):
            db.execute(update(table).values(from_file=False))


def crossed(school, first_half, request, second_half):
    with ThreadPoolExecutor(1) as threads, school.engine.begin() as db:
        first_half(db)
        reply = threads.submit(request)
        wait_until(lambda: reply.done() or db.scalar(BLOCKED), pause=0.02)
        second_half(db)
    school.ok(reply.result())


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/planned-work", {"meter": "pool", "start": "2025-02-01T00:00Z", "end": "2025-02-02T00:00Z"}),
        ("POST", "/incidents/{id}/verdict", {"verdict": "fault"}),
        ("PATCH", "/sites/school", {"country": "US-MA"}),
    ],
)
def test_what_retrains_a_meter_waits_for_late_readings_to_be_stored(school, method, path, body):
    path = path.format(**school.pool_left_on())
    crossed(
        school,
        lambda db: mark_unjudged(db, [(get_meter(db, "pool"), START)], school.now),
        lambda: school.api.request(method, path, json=body),
        lambda db: announce(db, "history", {"pool": START}, school.now),
    )


def test_a_meter_can_be_edited_while_an_incident_opens_on_it(school):
    as_a_foreign_key_does = select(meters).with_for_update(read=True, key_share=True)
    crossed(
        school,
        lambda db: db.execute(as_a_foreign_key_does),
        lambda: school.api.patch("/meters/pool", json={"name": "Baths"}),
        lambda db: lock_meters(db, [get_meter(db, "pool").key]),
    )


def test_a_day_can_be_closed_while_an_import_stores_one_meter_after_another(school):
    def correct(meter):
        values = school.use[meter]["2025-02-03":"2025-02-03"] + 1
        return lambda db: store_readings(db, [(get_meter(db, meter), values)], school.now)

    crossed(
        school,
        correct("pool"),
        lambda: school.api.post("/sites/school/closed-days", json={"day": "2025-02-04"}),
        correct("gym"),
    )
    assert {job["key"] for job in school.items("/jobs") if job["name"] == "forecast"} == {"main", "gym", "pool"}


def test_a_meter_can_be_deleted_while_its_retirement_is_being_judged(school):
    school.pool_left_on()
    school.ok(school.api.patch("/meters/pool", json={"retired": True}))
    with (
        ThreadPoolExecutor(1) as threads,
        closing(Fence(school.engine)) as fence,
    ):
        judging = fence.holding("judge", ["pool"])
        with judging, fence.session() as worker, school.engine.begin() as db:
            pool = get_meter(db, "pool")
            watch_of(db, pool, school.now, lock=True)
            reply = threads.submit(school.api.delete, "/meters/pool")
            wait_until(lambda: reply.done() or db.scalar(BLOCKED) or worker.scalar(BLOCKED), pause=0.02)
            close_all(db, pool, school.now)
    school.ok(reply.result())
    assert school.incidents() == []
