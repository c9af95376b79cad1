import os
import subprocess
from datetime import timedelta

import numpy as np
import pytest
from pydantic import ValidationError
from sqlalchemy import func, select

from app.analysis.tariff import Tariff
from app.core.clock import system_clock
from app.services.groups.what_if import asking
from app.services.groups.what_if.schemas import WhatIfQuestion
from app.store.definitions.groups import GroupDefinition
from app.store.tables.forecasts import forecasts
from app.store.tables.groups import group_totals
from tests.support.processes import COMMAND
from tests.support.rig import SCHOOL, meter_entry, school_load


def asked(rig, path="/groups/campus", **question):
    reply = rig.api.post(f"{path}/what-if", json=question)
    assert (reply.status_code, reply.json()["status"]) == (202, "waiting"), reply.text
    rig.work(lanes=("ask",))
    return rig.ok(rig.api.get(f"http://testserver{reply.headers['location']}"))


def change(found, day=1):
    assert found["status"] == "done", found["error"]
    before, after = (found["answer"][side]["days"][day]["intervals"] for side in ("baseline", "changed"))
    return np.array([new["poe50"] - old["poe50"] for old, new in zip(before, after, strict=True)])


def test_an_added_load_moves_its_hours_the_peak_and_the_bill(campus):
    load = {"start": "09:30", "end": "11:00", "value": 100, "days": ["2025-02-06"]}
    found = asked(campus, add_load=[load, {"start": "23:00", "end": "01:00", "value": -5}])
    assert change(found) == pytest.approx([-5, *[0] * 8, 50, 100, *[0] * 12, -5], abs=0.01)
    assert change(found, day=2)[9:11] == pytest.approx([0, 0], abs=0.01)
    baseline, peak = found["answer"]["baseline"], found["answer"]["changed"]["peak"]
    served = campus.items("/groups/campus/totals")[1]
    assert baseline["days"][1]["day_total"] == pytest.approx(served["day_total"])
    day = peak["days"][1]
    assert (day["likeliest_start"], day["likeliest_end"]) == ("2025-02-06T15:00:00Z", "2025-02-06T16:00:00Z")
    assert day["new_peak"]["chance"] > 0.99
    assert day["expected_cost"] == pytest.approx(15 * (day["poe50"] - peak["peak_so_far"]), rel=0.05)


@pytest.mark.parametrize(
    ("path", "scale", "kilowatts"),
    [
        ("/groups/campus", {"chiller": 2}, 30),
        ("/meters/main", {"chiller": 0}, -30),
        ("/groups/rest", {"chiller": 2}, 0),
        ("/groups/campus", {"annex": 3}, 40),
    ],
)
def test_scaling_a_meter_changes_whatever_holds_it(campus, path, scale, kilowatts):
    assert change(asked(campus, path, scale=scale))[2] == pytest.approx(kilowatts, abs=5)


def test_weather_and_closed_days_go_through_the_forests_and_store_no_forecast(campus):
    def counts():
        with campus.engine.connect() as db:
            return [db.scalar(select(func.count()).select_from(table)) for table in (forecasts, group_totals)]

    before = counts()
    assert change(asked(campus, "/meters/chiller", temperature_shift=5)).mean() == pytest.approx(5, abs=2.5)
    closed = asked(campus, "/meters/annex", closed=["2025-02-06"])
    assert change(closed)[10] == pytest.approx(-40_000, rel=0.25)
    assert not change(closed, day=0).any() and not change(closed, day=2).any()
    assert "never saw" in asked(campus, "/meters/chiller", temperature_shift=25)["answer"]["notes"][0]
    assert counts() == before


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({}, "nothing is changed"),
        ({"scale": {"annex": 2}}, "'annex' is neither part of 'rest'"),
        ({"scale": {"pump": 2}}, "neither a meter nor a group"),
        ({"scale": {"rest": 2}}, "subtracts meters"),
        ({"closed": ["2025-03-01"]}, "2025-02-05 to 2025-02-07"),
        ({"add_load": [{"start": "08:00Z", "value": 1}]}, "takes no offset"),
    ],
)
def test_a_wrong_question_is_refused_at_once(campus, question, words):
    reply = campus.api.post("/groups/rest/what-if", json=question)
    assert (reply.status_code, words in reply.json()["detail"]) == (422, True), reply.text


@pytest.mark.parametrize("value", [0.5, 3, 15, 40])
def test_more_load_never_lowers_a_chance_or_the_demand_charge(campus, value):
    answer = asked(campus, add_load=[{"start": "07:00", "end": "09:00", "value": value}], limit=155)["answer"]
    before, after = (answer[side]["peak"] for side in ("baseline", "changed"))
    for old, new in zip([before["period"], *before["days"]], [after["period"], *after["days"]], strict=True):
        assert new["expected_cost"] >= old["expected_cost"]
        assert new["over_limit"]["chance"] >= old["over_limit"]["chance"]
    # Those hours are over today, so they can set no peak.
    assert after["days"][0] == before["days"][0]


def test_no_more_is_shed_than_is_used(campus):
    found = asked(campus, "/groups/rest", add_load=[{"value": -40, "days": ["2025-02-06"]}])
    days = found["answer"]["changed"]["days"]
    assert min(each["poe50"] for each in days[1]["intervals"]) == 0
    assert days[1]["intervals"][10]["poe50"] == pytest.approx(20, abs=5)
    assert found["answer"]["notes"] == [
        "On Thursday the change takes off more than is being used at times. Use stops at zero there."
    ]
    assert days[2] == found["answer"]["baseline"]["days"][2]


@pytest.mark.parametrize(
    "flood",
    [
        {"scale": {f"X{number}": -1 for number in range(150_000)}},
        {"add_load": [{"value": "much"}] * 150_000},
        {"closed": ["never"] * 150_000},
        dict.fromkeys(map(str, range(150_000)), 1),
        {"add_load": [dict.fromkeys(map(str, range(150_000)), 1)]},
    ],
    ids=["scale", "add_load", "closed", "keys", "keys of a load"],
)
def test_a_flood_of_wrong_entries_makes_only_a_few_errors(flood):
    with pytest.raises(ValidationError) as refusal:
        WhatIfQuestion.model_validate(flood)
    assert refusal.value.error_count() <= 2


@pytest.mark.parametrize(
    ("model", "flood"),
    [
        (GroupDefinition, {"add": ["X"] * 150_000}),
        (GroupDefinition, dict.fromkeys(map(str, range(150_000)))),
        (Tariff, {"price": 1, "earlier": [{}] * 150_000}),
        (Tariff, {"price": 1, "periods": [{"price": 1, "days": ["never"] * 150_000}]}),
    ],
    ids=["members", "keys", "earlier prices", "days"],
)
def test_so_does_a_flood_in_a_definition(model, flood):
    with pytest.raises(ValidationError) as refusal:
        model.model_validate(flood)
    assert refusal.value.error_count() <= 2


def test_questions_cannot_pile_up(campus, monkeypatch):
    monkeypatch.setattr(asking, "MOST_WAITING", 2)
    question = {"scale": {"main": 2}}
    replies = [campus.api.post("/meters/main/what-if", params={"wait": 0.1}, json=question) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [202, 202, 503]
    campus.work(lanes=("ask",))
    assert [campus.get(f"/what-ifs/{reply.json()['id']}")["status"] for reply in replies[:2]] == ["done", "done"]


def test_a_worker_in_another_process_answers_while_the_request_waits(rig):
    rig.now = system_clock()
    today = rig.now.date()
    rig.configure(SCHOOL + meter_entry())
    rig.push("main", school_load(today - timedelta(days=12), today + timedelta(days=1))[: rig.now])
    rig.work()
    question = {"closed": [str(today + timedelta(days=1))], "add_load": [{"value": 500}]}
    environment = os.environ | {"METERWATCH_DATABASE_URL": rig.url}
    with subprocess.Popen([*COMMAND, "worker"], env=environment, cwd=rig.folder) as worker:
        try:
            found = rig.ok(rig.api.post("/meters/main/what-if?wait=60", json=question))
        finally:
            worker.terminate()
    assert change(found) == pytest.approx(500, abs=60)
