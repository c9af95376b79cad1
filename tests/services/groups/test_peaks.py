import json

import pandas as pd
import pytest
from sqlalchemy import select

from app.store.tables.notifications import notices
from tests.support.rig import SCHOOL, at, meter_entry, school_load
from tests.support.targets import post_to

QUICK = 'forecast = { model = "last-week" }'
PAIR = f"""{SCHOOL}tariff = {{ price = 0.2, demand_charge = 10 }}
{meter_entry("a", more=QUICK)}
{meter_entry("b", more=QUICK)}
[groups.both]
add = ["a", "b"]
"""


def deliver(rig, loads, since=None):
    for id, load in loads.items():
        rig.push(id, load[(load.index >= (since or load.index[0])) & (load.index < rig.now)])
    rig.work()


def two_loads():
    return {id: school_load("2025-01-06", "2025-02-12", seed=seed) for seed, id in enumerate("ab")}


def test_the_period_has_one_chance_and_one_cost(campus):
    outlook = campus.get("/groups/campus/peak", limit=150)
    period, days = outlook["period"], outlook["days"]
    assert (period["through"], period["last_day"]) == ("2025-02-19", "2025-02-19")
    chances = [day["over_limit"]["chance"] for day in days]
    assert 0 < max(chances) <= period["over_limit"]["chance"] <= 1
    costs = [day["expected_cost"] for day in days]
    assert max(costs) - 0.02 <= period["expected_cost"]
    assert period["expected_cost"] == pytest.approx(15 * (period["expected_peak"] - outlook["peak_so_far"]), abs=0.05)


def test_the_days_beyond_the_forecast_count_towards_the_period_unless_they_are_closed(rig):
    """It is the first Saturday of the month, and Monday is a holiday."""
    rig.configure(PAIR.replace(QUICK, ""))
    rig.now = at("2025-02-01 12:00")
    rig.ok(rig.api.post("/sites/school/closed-days", json={"day": "2025-02-03"}))
    deliver(rig, two_loads())
    period = rig.get("/groups/both/peak", limit=119)["period"]
    assert period["through"] == "2025-02-28" and period["over_limit"]["chance"] > 0.95
    assert period["expected_peak"] == pytest.approx(124, abs=4)
    rig.ok(rig.api.post("/sites/school/closed-days", json={"day": "2025-02-04", "last_day": "2025-02-28"}))
    assert rig.get("/groups/both/peak", limit=119)["period"]["over_limit"]["chance"] < 0.2


@pytest.mark.slow
def test_a_stuck_member_makes_no_peak_and_its_readings_are_unknown(rig):
    """It sticks at its night-time level, which leaves the month's peak so far at two thirds of an ordinary day's."""
    rig.configure(PAIR.replace(QUICK, "") + "peak_warning = { probability = 0.6 }")
    loads = two_loads()
    loads["b"][at("2025-01-31 20:00") :] = 20.5
    rig.now = at("2025-01-31 12:00")
    deliver(rig, loads)
    since, rig.now = rig.now, at("2025-02-05 12:00")
    deliver(rig, loads, since)
    assert [each["kind"] for each in rig.items("/incidents", meter="b")] == ["stuck"]

    outlook = rig.get("/groups/both/peak")
    assert outlook["peak_so_far"] is None
    assert outlook["period"]["new_peak"]["threshold"] == pytest.approx(124, abs=5)
    assert all(day["new_peak"]["chance"] < 0.5 and not day["warn"] for day in outlook["days"])
    (reading,) = rig.items("/groups/both/readings", **{"from": "2025-02-04T10:00", "to": "2025-02-04T11:00"})
    assert (reading["value"], reading["missing"]) == (None, ["b"])
    february = rig.items("/sites/school/months")[-1]
    assert (february["month"], february["missing_share"], february["peak"]) == ("2025-02", 1, None)

    # The verdict closes the incident, but the meter is as stuck as before.
    (incident,) = rig.items("/incidents", meter="b")
    rig.ok(rig.api.post(f"/incidents/{incident['id']}/verdict", json={"verdict": "fault"}))
    since, rig.now = rig.now, at("2025-02-05 15:00")
    deliver(rig, loads, since)
    assert rig.get("/groups/both/peak")["peak_so_far"] is None


def test_a_member_that_sticks_high_does_not_raise_the_coming_hours(rig):
    rig.configure(PAIR.replace(QUICK, ""))
    loads = two_loads()
    loads["b"][at("2025-01-31 12:00") :] = 150.5
    rig.now = at("2025-01-31 12:00")
    deliver(rig, loads)
    for sunday in ("2025-02-02 03:00", "2025-02-02 05:00"):
        since, rig.now = rig.now, at(sunday)
        deliver(rig, loads, since)
    assert [each["kind"] for each in rig.items("/incidents", meter="b")] == ["stuck"]
    assert rig.get("/groups/both/peak")["days"][0]["poe50"] == pytest.approx(44, abs=4)
    assert rig.items("/meters/b/forecast")[0]["expected"] == pytest.approx(20, abs=3)


def test_planned_work_sets_no_peak(rig):
    rig.configure(PAIR)
    loads = two_loads()
    loads["a"][at("2025-02-03 10:00")] = 400
    work = {"meter": "a", "start": "2025-02-03T09:00-05:00", "end": "2025-02-03T12:00-05:00"}
    rig.ok(rig.api.post("/planned-work", json=work))
    deliver(rig, {id: load[at("2025-01-20") :] for id, load in loads.items()})
    outlook = rig.get("/groups/both/peak")
    assert (outlook["peak_so_far"], outlook["missing_intervals"]) == (pytest.approx(122, abs=4), 3)


@pytest.mark.slow
def test_a_warning_is_delivered_once_as_its_day_comes_into_the_forecast(rig, hook):
    def days_warned_of():
        bodies = [json.loads(body) for _, body in hook.posts]
        return [body["data"]["day"] for body in bodies if body["type"] == "peak.warning"]

    def a_day_later():
        since = rig.now
        rig.advance(days=1)
        deliver(rig, loads, since)

    quiet = '[groups.quiet]\nadd = ["a", "b"]\npeak_warning = { limit = 100, notify = false }\n'
    rig.configure(PAIR + "peak_warning = { limit = 100 }\n" + quiet + post_to(hook))
    loads = {id: load[at("2025-01-20") :] for id, load in two_loads().items()}
    rig.now = at("2025-02-07 17:00")  # a Friday, after school
    deliver(rig, loads)
    assert days_warned_of() == []

    hook.answer = lambda body: 503
    a_day_later()
    assert days_warned_of() == ["2025-02-10"] and rig.items("/notifications")[0]["state"] == "waiting"
    hook.answer, hook.posts[:] = lambda body: 204, []
    rig.advance(minutes=5)
    rig.work()
    assert days_warned_of() == ["2025-02-10"]
    warning = json.loads(hook.posts[0][1])
    assert warning["title"] == "both may pass its limit on Monday 10 February"

    a_day_later()
    assert days_warned_of() == ["2025-02-10", "2025-02-11"]
    assert rig.get("/groups/quiet/peak")["days"][-1]["warn"]


def test_a_group_may_span_zones_that_keep_the_same_clock(rig):
    toronto = '[sites.north]\ntimezone = "America/Toronto"\n' + meter_entry("b", more=QUICK).replace("school", "north")
    rig.configure(SCHOOL + meter_entry("a", more=QUICK) + toronto + '[groups.both]\nadd = ["a", "b"]')
    loads = {id: load[at("2025-01-20") :] for id, load in two_loads().items()}
    deliver(rig, loads)
    summed = rig.frame("/groups/both/readings").value
    assert summed.to_numpy() == pytest.approx(pd.DataFrame(loads).sum(axis=1)[summed.index].to_numpy())
    assert rig.items("/groups/both/totals")[1]["day_peak"]["poe50"] == pytest.approx(122, abs=5)


def test_a_morning_that_runs_high_brings_a_warning_for_today(rig):
    load = school_load("2025-01-20", "2025-02-06")
    load[at("2025-02-05 07:00") :] += 30
    rig.configure(SCHOOL + meter_entry() + '[groups.all]\nadd = ["main"]\npeak_warning = { limit = 75 }\n')

    def warnings_by(time):
        rig.now = at(time)
        rig.push("main", load[load.index < rig.now])
        rig.work()
        rig.advance(minutes=16)
        rig.work()
        with rig.engine.connect() as db:
            return [data["day"] for data in db.scalars(select(notices.c.data).where(notices.c.type == "peak.warning"))]

    assert warnings_by("2025-02-05 06:00") == []
    assert warnings_by("2025-02-05 10:00") == ["2025-02-05"]
    peak = rig.get("/groups/all/peak")
    assert peak["days"][0]["poe50"] > 75 > peak["days"][1]["poe50"]
    assert pd.Timestamp(peak["known_until"]) == at("2025-02-05 10:00")
