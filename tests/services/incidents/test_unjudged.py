"""What has to be judged is the product's own record, whatever becomes of the job that was asked to do it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete

from app.services.incidents import judging, ledger
from app.services.series.unjudged import take_unjudged, unjudged_since
from app.store.tables.jobs import job_requests
from tests.support.judged_school import METERS, START
from tests.support.rig import at

NIGHT = at("2025-02-03 18:00")


def unjudged(school):
    with school.engine.connect() as db:
        return unjudged_since(db, METERS)


def correct_a_past_night(school):
    school.add("pool", "2025-02-03 18:00", 12, 60)
    school.resend("pool", NIGHT, START)


def test_a_correction_is_judged_although_its_request_was_lost(school):
    correct_a_past_night(school)
    assert unjudged(school) == {"pool": NIGHT}
    with school.engine.begin() as db:
        db.execute(delete(job_requests))
    school.until("2025-02-05 14:00", "pool")
    assert [at(incident["start"]) for incident in school.incidents()] == [NIGHT]
    assert unjudged(school) == {}


def test_judging_that_fails_leaves_the_days_unjudged(school, monkeypatch):
    correct_a_past_night(school)
    monkeypatch.setattr(ledger.Ledger, "enter", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError), school.engine.begin() as db:
        judging.judge(db, school.service, "pool")
    assert unjudged(school) == {"pool": NIGHT}


def test_a_push_during_judging_does_not_wait_and_is_left_for_the_next_round(school):
    correct_a_past_night(school)
    school.now = at("2025-02-05 13:00")
    with ThreadPoolExecutor(1) as threads, school.engine.begin() as db:
        assert take_unjudged(db, "pool") == NIGHT
        threads.submit(school.resend, "pool", START, school.now).result(timeout=20)
        assert unjudged(school) == {"pool": NIGHT}, "a daily run must not trust checkpoints that are being replaced"
    assert unjudged(school) == {"pool": START}
