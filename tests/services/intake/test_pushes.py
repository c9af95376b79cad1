import itertools
import threading
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from app.ingest.screening import ERROR_CODE, screen
from app.services.catalog.meters import get_meter
from app.services.intake.imports import pieces
from app.services.series.roles import signal_series
from app.services.series.signal_values import store_signals
from app.services.series.signals import get_signal
from app.store.engine import connect, lock_session
from app.store.series import Points
from tests.support.rig import SCHOOL, as_items, at, meter_entry, school_load

LOAD = school_load("2025-02-03", "2025-02-05")
LATER = at("2025-02-05 08:00")
SIGNALS = """
[signals.air]
site = "school"
role = "temperature"
[signals.yard]
site = "school"
role = "temperature"
unit = "°F"
[signals.closed]
site = "school"
role = "closed"
"""


@pytest.fixture
def rig(rig):
    meters = meter_entry() + meter_entry("gym") + meter_entry("old", more="retired = true")
    rig.configure(SCHOOL + meters + meter_entry("watts", unit="W", more="factor = 0.01") + SIGNALS)
    return rig


def one(value):
    return pd.Series([float(value)], [LATER])


def stored(rig, path):
    return [item["value"] for item in rig.items(path, **{"from": "2020-01-01", "to": "2030-01-01"})]


def many(**values):
    return {"items": [item | {"meter": id} for id, series in values.items() for item in as_items(series)["items"]]}


def test_an_error_code_is_set_aside_and_the_sender_is_told(rig):
    rig.push("main", LOAD)
    for code in (4294967295, 4294967296, 4294967.295, -9999, -99, 65535, 6553.5, 999.9, 1e15, -3.4028235e38, 2.0**64):
        example = {"time": "2025-02-05T13:00:00Z", "value": code}
        told = [{"id": "main", "reason": ERROR_CODE, "count": 1, "examples": [example]}]
        assert rig.push("main", one(code)) == {"received": 1, "changed": 0, "skipped": 0, "set_aside": told}
    assert stored(rig, "/meters/main/readings") == list(LOAD)


def test_a_spike_and_a_reading_that_only_looks_like_a_code_are_stored(rig):
    rig.push("main", LOAD)
    rig.push("watts", LOAD * 200)
    assert rig.push("main", one(7312.5))["changed"] == rig.push("watts", one(9999))["changed"] == 1


def test_a_signal_takes_only_what_is_physically_possible_by_push_or_file(rig):
    values = pd.Series([-127.0, 85, -9999, 21], LOAD.index[:4])
    told = rig.push_signal("air", values)["set_aside"]
    assert [(each["reason"], each["count"]) for each in told] == [
        (ERROR_CODE, 1),
        ("not an outdoor temperature in °C", 2),
    ]
    report = rig.ok(rig.api.post("/signals/yard/imports", content=values.rename("yard").rename_axis("time").to_csv()))
    assert {"reason": "not an outdoor temperature in °F", "count": 1, "lines": [2]} in report["series"][0]["skipped"]
    assert (stored(rig, "/signals/air/values"), stored(rig, "/signals/yard/values")) == ([21], [85, 21])
    assert rig.push_signal("closed", one(255))["set_aside"][0]["reason"] == "not from 0 (open) to 1 (closed)"


@given(st.lists(st.sampled_from([-9999, -127, 65535, 2**32 - 1]) | st.floats(-40, 50), max_size=30))
def test_the_gate_gives_each_value_one_reason_and_lets_no_impossible_one_through(values):
    values = np.array(values, dtype=float)
    reasons = sum(screen(values, "temperature", None).values(), np.zeros(len(values)))
    assert (reasons[(values < -80) | (values > 70)] == 1).all() and (reasons <= 1).all()


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 9))))
def test_points_are_ascending_and_the_last_for_a_time_stands(pairs):
    points = Points.measured(*np.array(pairs).reshape(-1, 2).T)
    assert list(zip(points.time, points.value, strict=True)) == sorted(dict(pairs).items())


def test_one_request_pushes_to_many_meters(rig):
    receipt = rig.ok(rig.api.post("/readings", json=many(main=LOAD, gym=LOAD[:2] * 2, old=LOAD[:3])))
    assert (receipt["received"], receipt["changed"]) == (53, 50)
    assert [(each["id"], each["reason"], each["count"]) for each in receipt["set_aside"]] == [
        ("old", "the meter is retired", 3)
    ]
    assert [stored(rig, f"/meters/{id}/readings") for id in ("main", "gym", "old")] == [[*LOAD], [*LOAD[:2] * 2], []]


def test_a_push_to_many_stores_nothing_where_a_meter_is_unknown_or_out_of_reach(rig):
    token = rig.ok(rig.api.post("/tokens", json={"name": "logger", "role": "ingest", "meters": ["main"]}))["token"]
    for client, other in ((rig.api, "gim"), (rig.client(token), "gym")):
        reply = client.post("/readings", json=many(main=LOAD, **{other: LOAD}))
        assert (reply.status_code, reply.json()["detail"]) == (404, f"there is no meter {other!r}")
    assert stored(rig, "/meters/main/readings") == stored(rig, "/meters/gym/readings") == []
    assert rig.ok(rig.client(token).post("/readings", json=many(main=LOAD)))["changed"] == 48


def test_a_logger_cannot_tell_a_right_guess_from_a_wrong_one(rig):
    logger = rig.client_as("ingest")

    def replies(guess):
        file = guess.rename("kW").rename_axis("time").to_csv()
        for path, body in (
            ("/meters/main/imports?dry_run=true", {"content": file}),
            ("/meters/main/imports", {"content": file}),
            ("/meters/main/readings", {"json": as_items(guess)}),
            ("/readings", {"json": many(main=guess)}),
        ):
            rig.push("main", LOAD)
            reply = rig.ok(logger.post(path, **body))
            counted = [reply, *reply.get("series", [])]
            yield [each.get(name) for each in counted for name in ("new", "replaced", "unchanged", "changed")]

    assert list(replies(LOAD)) == list(replies(LOAD + 1))
    assert [bool(one["doubts"]) for one in rig.items("/imports")] == [True, False]


def test_pushes_wait_for_an_import_without_holding_connections(rig):
    replies = []
    pushes = [lambda n=n: replies.append(rig.push("main", LOAD[n : n + 1])) for n in range(30)]
    pushes += [lambda: replies.append(rig.push_signal("air", one(5)))]
    threads = [threading.Thread(target=push) for push in pushes]
    with rig.engine.begin() as db:
        pieces.lock(db, [get_meter(db, "main"), get_signal(db, "air")])
        for thread in threads:
            thread.start()
        time.sleep(0.5)
        # The pool has 24 connections, so these would time out if each waiting push held one.
        assert rig.push("gym", LOAD)["changed"] == 48
        assert replies == []
    for thread in threads:
        thread.join()
    assert len(replies) == 31 and stored(rig, "/meters/main/readings") == list(LOAD[:30])


@pytest.mark.parametrize(("series", "values"), [("meters/main", "readings"), ("signals/air", "values")])
def test_undoing_an_import_keeps_what_was_also_pushed(rig, series, values):
    load = LOAD / 2
    file = load[:24].rename("value").rename_axis("time").to_csv()
    number = rig.ok(rig.api.post(f"/{series}/imports", content=file))["id"]
    for again in (load[10::2], load[20:]):
        rig.ok(rig.api.post(f"/{series}/{values}", json=as_items(again)))
    assert rig.ok(rig.api.post(f"/imports/{number}/undo")) == {"removed": 15, "restored": 0, "kept": 9}
    assert stored(rig, f"/{series}/{values}") == [*load[10:20:2], *load[20:]]


def test_an_impossible_value_that_is_stored_already_reaches_no_forecast(rig):
    with rig.engine.begin() as db:
        air = get_signal(db, "air")
        store_signals(db, [(air, pd.Series([4.0, -9999, -127], LOAD.index[:3]))], rig.now)
        assert list(signal_series(db, air, LOAD.index[0], rig.now)) == [4]


def test_the_shortcut_for_pushes_answers_as_the_route_does(rig):
    bodies = [
        as_items(LOAD[:2]),
        as_items(one(-9999)),
        {"items": [{"time": LATER.isoformat(), "value": None}]},
        {"a": 1},
    ]
    for client in (rig.api, rig.client_as("ingest"), rig.client_as("viewer")):
        for meter, body in itertools.product(("main", "old", "nobody"), bodies):
            # A query, even one that means nothing, takes the long way.
            replies = [client.post(f"/meters/{meter}/readings{query}", json=body) for query in ("", "", "?_=1")]
            short, long = ((reply.status_code, reply.content) for reply in replies[1:])
            assert short == long


def test_a_push_right_after_the_database_ended_its_sessions_succeeds(rig):
    for number in range(3):
        rig.push("main", LOAD[number : number + 1])
    with lock_session(connect(rig.url)) as db:
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        assert all(db.scalars(text(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")))
    assert rig.push("main", LOAD[3:4])["changed"] == 1
