"""What is worth a visit and what is not: sizes, seasons, using less, faulty meters and changes that last."""

import numpy as np
import pandas as pd
import pytest

from app.analysis.assessment.assess import assess
from app.analysis.detection.attendance import Witnesses, days_that_look_closed
from app.analysis.detection.incident import Verdict
from app.core.grid import DAY
from tests.analysis.detection.building import BASE, BUSY, MONDAY, Building, at


def kinds(incidents):
    return [incident.kind for incident in incidents]


def boiler(days, on, celsius):
    """It heats on working days while `on(day)`, where last year's days are those below -300. The forecast is late."""
    building = Building(days=days, before=380, base=0, busy=0, noise=0)
    day = (building.local.normalize() - pd.Timestamp(MONDAY)).days.to_numpy()
    rng = np.random.default_rng(0)
    air = celsius(day) + rng.normal(0, 1, 1000)[day]
    building.signals = {"temperature": pd.Series(air, building.times)}
    use = 10 * (18 - air).clip(0) * building.in_use * on(day) * rng.normal(1, 0.05, len(day))
    building.load = pd.Series(use, building.times)
    building.normal = building.load.shift(7 * 24, fill_value=0)
    building.noise = 4
    return building


def weekly_record(building):
    offsets = {"expected": 0, "lower": -20, "upper": 20, "p10": -12, "p90": 12}
    return pd.DataFrame({name: (building.normal + offset).clip(0) for name, offset in offsets.items()})


def autumn(day):
    return 11 - 7 * np.sin(2 * np.pi * day / 364)


def test_a_departure_is_judged_against_the_year_and_not_the_quiet_weeks():
    def found(earlier):
        building = Building(days=3, before=300, base=4, busy=12, noise=0.2).add(at(1, 18), 6, 4)
        building.load[: at(-50)] *= earlier
        return building.incidents()

    assert len(found(earlier=1)) == 1 and found(earlier=12) == []


def test_a_weekend_that_is_only_as_high_as_that_weeks_nights_gets_more_room():
    def found(added):
        building = Building(days=7).add(at(5), 48, added)
        shut_down = building.local.day_of_week >= 5
        building.normal[shut_down] -= 5.5
        building.load[shut_down & (building.times < at(0))] -= 5.5
        return kinds(building.incidents())

    assert found(added=0) == [] and found(added=10) == ["running_closed"]


def test_a_spike_of_a_kilowatt_hour_is_found_only_at_high_sensitivity():
    building = Building(days=3, base=0.4, busy=1.2, noise=0.02).add(at(1, 14), 1, 1.5)
    assert building.incidents() == [] and kinds(building.incidents(sensitivity="high")) == ["spike"]


def test_heating_that_comes_on_as_last_year_raises_nothing():
    building = boiler(14, lambda day: (day - 2) % 364 < 190, autumn)
    assert building.load[at(2) :].sum() > 1000 and building.incidents(weekly_record(building)) == []


def test_heating_that_goes_off_as_last_year_raises_nothing_even_in_a_cold_week():
    building = boiler(14, lambda day: (day - 2) % 364 > 170, lambda day: autumn(day + 170))
    assert building.normal[at(2) :].sum() > 1000 and building.incidents(weekly_record(building)) == []


def test_a_boiler_that_runs_in_summer_is_one_incident():
    building = boiler(14, lambda day: (day - 90) % 364 < 190, lambda day: autumn(day - 90))
    building.add(at(1), 9 * 24, np.random.default_rng(1).normal(40, 3, 9 * 24))
    [incident] = building.incidents(weekly_record(building))
    assert (incident.start, incident.end) == (at(1), at(10))


@pytest.mark.parametrize(("others", "found"), [(None, ["drop"]), ("at work", ["drop"]), ("shut", [])])
def test_a_dead_boiler_on_a_cold_school_day_is_urgent_unless_the_site_was_shut(others, found):
    building = boiler(5, lambda day: (day + 90) % 364 < 190, lambda day: autumn(day + 90)).set(at(2), 24, 0)
    main = Building(days=5, before=50).add(at(2, 7), 10, (BASE - BUSY) * (others == "shut"))
    record = weekly_record(building)
    incidents = building.incidents(record, witnesses=Witnesses(lambda day: [main.history] if others else []))
    assert kinds(incidents) == found
    assert all(assess(each, building.metered(measures="gas")).priority == "high" for each in incidents)


@pytest.mark.parametrize(("at_work", "found"), [(False, []), (True, ["drop"])])
def test_a_plant_that_stays_off_is_a_fault_only_where_other_meters_show_people(at_work, found):
    fans = Building(days=4, base=0, busy=30, noise=0).set(at(2), 24, 0)
    witnesses = Witnesses(lambda day: [Building(days=4).history] if at_work else [])
    assert kinds(fans.incidents(witnesses=witnesses)) == found


@pytest.mark.parametrize(("hour", "hours"), [(7, 10), (11, 6), (7, 3)], ids=["day off", "half day", "late start"])
def test_a_day_that_merely_looks_like_a_day_off_raises_nothing(hour, hours):
    building = Building(days=4).add(at(1, hour), hours, BASE - BUSY)
    assert building.incidents() == []
    asked = days_that_look_closed([building.history], MONDAY, MONDAY + 4 * DAY)
    assert asked == ([MONDAY + DAY] if hours == 10 else [])


def test_a_day_is_not_asked_about_if_another_meter_was_busy_or_the_calendar_has_it():
    shut, span = Building(days=4).add(at(1, 7), 10, BASE - BUSY), (MONDAY, MONDAY + 4 * DAY)
    assert days_that_look_closed([shut.history, Building(days=4).history], *span) == []
    assert days_that_look_closed([Building(days=4, closed=[1]).history], *span) == []


def test_a_saving_is_no_fault():
    building = Building(days=14)
    building.load[at(1) :] *= 0.75
    assert building.incidents() == []


def test_an_outage_lasts_as_long_as_it_did():
    [incident] = Building(15, days=4).set(at(1, 10), 4, 0).add(at(1, 22), 2, -15).incidents()
    assert (incident.kind, incident.start, incident.end) == ("drop", at(1, 10), at(1, 14))


@pytest.mark.parametrize(("share", "found"), [(1, []), (0.5, ["drop"])])
def test_a_roof_is_judged_by_its_sunshine_and_not_by_its_forecast(share, found):
    roof = Building(days=12, base=0, busy=0, noise=0)
    clear = 800 * np.sin(np.pi * (roof.local.hour.to_numpy() - 6) / 12).clip(0).round(6)
    sunshine = clear * np.random.default_rng(2).uniform(0.15, 1, 100)[roof.local.day_of_year % 100]
    roof.signals = {"sunshine": pd.Series(sunshine, roof.times)}
    roof.normal = pd.Series(0.03 * clear, roof.times)
    roof.load = pd.Series(0.05 * sunshine * np.where(roof.during(at(2), 7 * 24), share, 1), roof.times)
    incidents = roof.incidents()
    assert kinds(incidents) == found
    lost = -0.025 * sunshine[roof.during(at(2), 7 * 24)].sum()
    assert all(assess(each, roof.metered()).excess == pytest.approx(lost, rel=0.05) for each in incidents)


@pytest.mark.parametrize("day", [1, 5])
@pytest.mark.parametrize(
    ("factor", "words"),
    [(-1, "turned round"), (2, "about 2 times"), (0.5, "about 0.5 times"), (1000, "unit"), (0.001, "unit")],
)
def test_a_wrongly_scaled_meter_is_one_incident_that_stays_open_and_is_not_learned(day, factor, words):
    building = Building(days=36)
    record = building.record
    building.load[at(day, 10) :] *= factor
    [incident] = building.incidents(record)
    assert (incident.kind, incident.is_open, incident.start) == ("meter_fault", True, at(day, 10))
    result = assess(incident, building.metered())
    assert words in result.sentence and result.excess is None
    assert building.state.inform(building.history).untrusted == [(at(day, 10), at(36))]


def test_a_meter_that_begins_to_export_by_day_is_not_at_fault():
    building = Building(days=16)
    record, hour = building.record, building.load.index.tz_convert(at(0).tzinfo).hour.to_numpy()
    panels = building.load.max() * np.cos((hour - 12) / 4).clip(0) * (abs(hour - 12) < 6)
    building.load -= panels * (building.load.index >= at(5))
    assert "meter_fault" not in {incident.kind for incident in building.incidents(record)}


def test_a_meter_fault_ends_when_it_is_put_right():
    building = Building(days=16)
    record = building.record
    building.load[building.during(at(1), 9 * 24)] *= -1
    [incident] = building.incidents(record)
    assert (incident.kind, incident.end, incident.is_open) == ("meter_fault", at(10), False)


@pytest.mark.parametrize("seed", range(3))
def test_a_load_that_doubles_the_mean_is_not_a_wrong_ratio(seed):
    assert kinds(Building(days=9, seed=seed).add(at(1), 8 * 24, 65).incidents()) == ["raised_baseload"]


def test_a_change_that_has_lasted_four_weeks_leaves_the_flagged_list_and_stays_away():
    building = Building(days=60).add(at(1), 59 * 24, 30)
    [incident] = building.incidents()
    assert (incident.lasting, incident.ended_at.date()) == (True, at(30).date())
    assert "four weeks" in assess(incident, building.metered()).sentence


def test_a_new_scale_that_is_called_normal_raises_nothing_more():
    building = Building(days=45)
    building.load[at(1) :] *= 3
    verdict = Verdict(opened_at=building.incidents()[0].opened_at, outcome="new_normal", at=at(4))
    [incident] = building.incidents(verdicts=[verdict])
    assert not incident.is_open


def test_an_outage_during_a_lesser_drop_opens_its_own():
    building = Building(days=6).add(at(1, 20), 5 * 24, -25).set(at(3, 22), 4, 0)
    lesser, outage = building.incidents()
    assert (lesser.is_outage, lesser.is_open) == (False, True)
    assert (outage.is_outage, outage.start, outage.end) == (True, at(3, 22), at(4, 2))


def test_zeros_that_are_made_up_for_in_one_lump_are_a_stalled_logger():
    building = Building(days=4)
    lump = building.load[building.during(at(1, 10), 31)].sum()
    [incident] = building.set(at(1, 10), 30, 0).set(at(2, 16), 1, lump).incidents()
    assert (incident.kind, incident.start, incident.end, incident.is_open) == ("stuck", at(1, 10), at(2, 17), False)
    assert "one lump" in assess(incident, building.metered()).sentence
    assert building.state.inform(building.history).untrusted == [(at(1, 10), at(2, 17))]


def test_a_steady_load_on_a_meter_that_rests_at_zero_is_not_a_stuck_meter():
    building = Building(days=6, base=0, busy=0, noise=0)
    building.normal += 30 * (building.local.hour < 7)
    building.load = building.normal * np.random.default_rng(0).normal(1, 0.03, len(building.times))
    assert "stuck" not in kinds(found := building.add(at(1, 10), 72, 5).incidents()) and len(found) == 1


def test_a_term_that_the_forecast_lags_is_no_incident():
    """Two training days at the holidays' end looked like working days. The forecast needs three days to catch up."""
    building = Building(days=3, before=380, closed=range(-42, -4))
    quiet = (building.times >= at(-4)) & (building.times < at(0))
    building.load[quiet] -= (BUSY - BASE) * building.in_use[quiet]
    building.load[building.in_use & ~quiet] += BUSY
    assert building.incidents(building.record.clip(upper=BASE + 5)) == []


def test_heating_that_comes_on_may_first_run_through_the_night():
    building = boiler(14, lambda day: (day - 2) % 364 < 190, autumn)
    a_day = building.load[building.during(at(2), 24)].sum()
    building.set(at(2), 24, np.random.default_rng(0).normal(0.9 * a_day / 24, 1, 24))
    assert building.incidents(weekly_record(building)) == []
