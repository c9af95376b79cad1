from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

from app.analysis.findings.rulings import PastIncident
from app.analysis.tariff import Period, Pricing, Tariff
from tests.support.wasteful import Building

school = Building()
EVERY_OTHER_WEEKEND = school.during(7, 16) & (school.weekday >= 5) & (school.day // 7 % 2 == 0)


def near(amount):
    return pytest.approx(amount, rel=0.08)


def only(findings, kind):
    assert list(findings) == [kind]
    return findings[kind]


def incident(day, days, direction=1, verdict=None, kind="high_use", lasting=False, excess=None):
    start, end = (school.grid.midnight(school.date(each)) for each in (day, day + days))
    return PastIncident(kind, direction, start, end, verdict, lasting, excess)


@pytest.mark.parametrize("seed", range(3))
def test_a_tidy_building_has_no_findings_whatever_the_weather_makes_it_use(seed):
    building = Building(seed=seed)
    weather = 1.5 * (15 - building.temperature).clip(lower=0) + 2 * (building.temperature - 22).clip(lower=0)
    assert building.findings() == {}
    assert sum(each.excess for each in building.findings(building.load + weather).values()) < 0.03 * building.load.sum()


def test_a_baseload_that_rose_is_dated_and_counted_for_a_whole_year():
    found = only(school.findings(school.load + 8 * (school.day >= 250)), "baseload")
    assert found.since == school.date(250)
    assert (found.excess, found.yearly_excess) == (near(8 * 24 * 114), near(8 * 8760))
    assert found.sentence == (
        "main: 27 kW stays on day and night, although it has managed 19 kW in like weather. "
        "It rose around 7 Sep 2024 and has stayed up."
    )


def test_a_baseload_that_keeps_rising_and_falling_counts_only_its_spells():
    found = only(school.findings(school.load + 8 * (school.day % 70 >= 49)), "baseload")
    assert (found.since, found.excess) == (None, near(8 * 24 * 105))


@pytest.mark.parametrize("raised", [(school.day >= 100) & (school.day < 160), school.day < 200])
def test_a_baseload_that_is_down_again_is_not_there_to_be_saved(raised):
    assert school.findings(school.load + 8 * raised) == {}


def test_months_of_zeros_are_no_achievement():
    assert school.findings(school.load * (school.day >= 120)) == {}


def test_weekends_that_run_are_priced_at_the_price_of_their_time():
    tariff = Tariff(price=0.3, periods=[Period(price=0.1, days=["sat", "sun"], start=time(6), end=time(18))])
    found = only(school.findings(school.load + 30 * EVERY_OTHER_WEEKEND, pricing=Pricing(tariff)), "days_off")
    assert (found.excess, found.yearly_cost) == (near(30 * 9 * 52), pytest.approx(0.1 * 30 * 9 * 52, rel=0.15))
    assert "it ran on 52 of 104 weekend days" in found.sentence


def test_people_who_were_counted_explain_a_weekend_and_so_does_opening_every_saturday():
    people = 4 + 90 * (school.busy | EVERY_OTHER_WEEKEND)
    assert school.findings(school.load + 30 * EVERY_OTHER_WEEKEND, {"occupancy": people}) == {}
    assert school.findings(school.load + 30 * (school.during(9, 14) & (school.weekday == 5))) == {}


def test_a_timer_that_knows_no_weekends_is_waste_only_where_the_site_is_known_to_be_empty():
    load = school.load + 40 * (school.during(7, 16) & (school.weekday >= 5))
    assert only(school.findings(load, {"occupancy": school.busy}), "days_off").excess == near(40 * 9 * 104)
    assert school.findings(load) == {}


def test_long_hours_are_told_against_wifi_counts_and_one_stuck_weekend_is_not_among_them():
    longer = (school.during(4, 7) | school.during(16, 20)) & (school.weekday < 5)
    stuck = (school.day * 24 + school.hour >= 74 * 24 + 20) & (school.day * 24 + school.hour < 77 * 24 + 4)
    counts = np.random.default_rng(0).integers(18, 25, len(school.times)) + 300 * school.busy
    found = only(school.findings(school.load + 40 * (longer | stuck), {"occupancy": counts}), "long_hours")
    assert found.excess == pytest.approx(40 * (2 + 3) * 259, rel=0.03)
    assert found.sentence == (
        "main: on 259 days it started around 04:00, 3 h before people come, "
        "and on 259 days it ran until about 20:00, 4 h after they leave."
    )


def test_without_a_signal_only_a_very_early_start_is_claimed_and_the_assumption_is_stated():
    found = only(school.findings(school.load + 40 * (school.during(3, 7) & (school.weekday < 5))), "long_hours")
    assert found.excess == near(40 * 3 * 260) and "07:00 is assumed" in found.reference
    assert school.findings(school.load + 40 * (school.during(16, 24) & (school.weekday < 5))) == {}


def test_outside_lights_and_storage_heaters_are_no_early_start():
    assert school.findings(school.load - 40 * school.busy + 30 * school.during(0, 7)) == {}


def test_heating_in_warm_weather_is_measured_from_hot_water_alone():
    boiler = (3 + 6 * (15 - school.temperature).clip(lower=0)) * school.busy
    warm = school.temperature.groupby(school.day).transform("mean").rolling(48, min_periods=1).min() > 17
    left_on = 30 * (school.busy & warm & (school.day < 170))
    assert school.findings(boiler + left_on)["warm_heating"].excess == pytest.approx(left_on.sum(), rel=0.25)
    cooling = 5 * (school.temperature - 23).clip(lower=0) * school.busy
    assert "warm_heating" not in school.findings(boiler + cooling)


def test_a_lasting_change_is_a_finding_until_somebody_calls_it_normal():
    load = school.load + 15 * (school.busy & (school.day >= 280))
    found = only(school.findings(load), "lasting_change")
    assert (found.since, found.excess, found.yearly_excess) == (school.date(280), near(135 * 60), near(135 * 260))
    assert school.findings(load, incidents=[incident(280, 5, verdict="new_normal")]) == {}


def test_a_change_that_crept_in_is_found_where_an_incident_has_dated_it():
    wobble = np.random.default_rng(1).normal(0, 9, 364)[school.day]
    load = school.load + school.busy * (wobble + 17 * (school.day >= 280))
    assert "lasting_change" not in school.findings(load)
    assert school.findings(load, incidents=[incident(280, 28, lasting=True)])["lasting_change"].since == school.date(
        280
    )


def test_a_small_change_is_a_finding_only_once_an_incident_has_lasted():
    load = school.load + 5 * (school.busy & (school.day >= 280))
    assert school.findings(load) == {}
    found = school.findings(load, incidents=[incident(280, 28, lasting=True)])
    assert only(found, "lasting_change").yearly_excess == near(45 * 260)


def test_an_incident_that_lasted_goes_on_as_a_finding_even_with_no_sharp_step():
    wobble = np.random.default_rng(1).normal(0, 2, 364)[school.day]
    creep = 8 * school.busy * ((school.day - 280) / 28).clip(0, 1)
    load = school.load + school.busy * wobble + creep
    lasted = incident(280, 28, lasting=True, excess=creep[school.day < 308].sum())
    assert school.findings(load) == {}
    found = only(school.findings(load, incidents=[lasted]), "lasting_change")
    assert found.since == school.date(280) and 0.4 * creep.sum() < found.excess <= creep.sum()
    back_to_normal = load - creep * (school.day >= 330)
    assert school.findings(back_to_normal, incidents=[lasted]) == {}


@pytest.mark.parametrize(("measures", "signals"), [("gas", None), ("gas", {}), ("electricity", None)])
def test_a_first_heating_season_is_no_waste_even_after_an_incident_that_lasted(measures, signals):
    new = Building(days=185, first="2024-07-01")
    heating = (new.day >= 105) * (20 + 3 * (15 - new.temperature).clip(lower=0)) * (0.4 + new.busy)
    start, end = (new.grid.midnight(new.date(day)) for day in (105, 133))
    lasted = PastIncident("high_use", 1, start, end, None, True, heating[new.day < 133].sum())
    assert new.findings(new.load / 2 + heating, signals, measures=measures, incidents=[lasted]) == {}


def test_a_first_cooling_season_is_no_waste_but_a_steady_load_that_came_with_it_is():
    new = Building(days=215, first="2024-01-01")
    cooling = (new.day >= 140) * 1.5 * (new.temperature - 8).clip(lower=0) * new.busy
    start, end = (new.grid.midnight(new.date(day)) for day in (140, 168))
    lasted = PastIncident("high_use", 1, start, end, None, True, cooling[new.day < 168].sum())
    assert "lasting_change" not in new.findings(new.load + cooling, incidents=[lasted])
    steady = new.findings(new.load + 18 * (new.day >= 140) * new.busy, incidents=[lasted])
    assert only(steady, "lasting_change").yearly_excess == near(18 * 9 * 260)


def test_a_drop_that_lasted_is_told_and_is_no_waste():
    load = school.load - 20 * (school.busy & (school.day >= 280))
    lasted = incident(280, 28, direction=-1, kind="drop", lasting=True, excess=-180 * 20)
    found = school.findings(load, incidents=[lasted])["lasting_change"]
    assert (found.excess, found.yearly_excess) == (0, 0) and "kWh a day less" in found.sentence


def test_panels_that_yield_less_for_weeks_are_a_finding_without_a_sunshine_signal():
    roof = Building(days=600)
    clouds = np.random.default_rng(2).uniform(0.6, 1, 600)[roof.day]
    output = pd.Series(40 * clouds * np.sin((roof.hour - 6) * np.pi / 12).clip(0), roof.times)
    lost = 0.5 * output * (roof.day >= 540)
    start, end = (roof.grid.midnight(roof.date(day)) for day in (540, 568))
    lasted = PastIncident("drop", -1, start, end, None, True, -lost[roof.day < 568].sum())
    found = only(roof.findings(output - lost, incidents=[lasted]), "lasting_change")
    assert found.excess == near(lost.sum())


def test_small_departures_that_recur():
    thursday_nights = ((school.weekday == 3) & (school.hour >= 22)) | ((school.weekday == 4) & (school.hour < 5))
    found = only(school.findings(school.load + 7 * thursday_nights), "recurring")
    assert found.excess == pytest.approx(7 * 7 * 52, rel=0.15) and "All were Thursdays" in found.sentence


@pytest.mark.parametrize(("weekdays", "words"), [((5, 6), "days off"), ((1, 3), "working days")])
def test_small_departures_recur_by_day_too_but_a_weekly_timetable_is_none(weekdays, words):
    weekly = school.during(10, 14) & np.isin(school.weekday, weekdays)
    now_and_then = weekly & (school.day // 7 % 4 == 0)
    found = only(school.findings(school.load + 16 * now_and_then), "recurring")
    assert found.excess == pytest.approx(16 * 4 * 26, rel=0.15) and f"on 26 {words}" in found.sentence
    assert school.findings(school.load + 16 * weekly) == {}


def test_a_load_that_was_always_on_is_told_but_not_claimed_and_a_server_room_has_none():
    found = only(school.findings(school.load + 60), "always_on")
    assert found.sentence.startswith("main: 79 kW has been on day and night") and found.yearly_excess == 0
    assert school.findings(school.load + 60 - 40 * school.busy) == {}


def test_panels_have_no_waste_but_a_yield_that_fell():
    roof = Building(days=600)
    clouds = np.random.default_rng(2).uniform(0.2, 1, 600)[roof.day]
    sunshine = 800 * clouds * np.sin((roof.hour - 6) * np.pi / 12).clip(0)
    output = pd.Series(sunshine / 20, roof.times)
    assert roof.findings(output, {"sunshine": sunshine}) == {}
    lost = 0.3 * output * (roof.day >= 500)
    found = only(roof.findings(output - lost, {"sunshine": sunshine}), "lasting_change")
    assert found.excess == near(lost.sum()) and "30% less for the same sunshine" in found.sentence


def test_solar_panels_behind_the_meter_make_no_cloudy_weekend_waste():
    clouds = np.random.default_rng(2).uniform(0, 1, 364)[school.day]
    assert school.findings(school.load - 60 * clouds * np.sin((school.hour - 6) * np.pi / 12).clip(0)) == {}


def test_what_was_expected_once_or_not_the_building_is_left_out():
    load = school.load + 500 * (school.day >= 300)
    assert school.findings(load, incidents=[incident(300, 64, kind="meter_fault")]) == {}
    assert school.findings(load, incidents=[incident(300, 64, verdict="expected_once")]) == {}


def test_after_a_repair_only_new_waste_counts():
    load = school.load + 30 * EVERY_OTHER_WEEKEND
    assert school.findings(load.where(school.day < 300, school.load), fixed={"days_off": school.date(300)}) == {}
    assert only(school.findings(load, fixed={"days_off": school.date(308)}), "days_off").excess == near(30 * 9 * 8)


@pytest.mark.parametrize("minutes", [5, 45, 120, 1440])
def test_the_interval_and_the_kind_of_meter_make_no_difference(minutes):
    fine = Building(days=200, interval=timedelta(minutes=5))
    load = fine.load + 8 * (fine.day >= 120)
    coarse = Building(days=200, interval=timedelta(minutes=minutes))
    energy = (load / 12).groupby(coarse.grid.floor(fine.times)).sum()
    found = only(coarse.findings(energy, kind="energy", unit="kWh"), "baseload")
    assert found.excess == near(8 * 24 * 80)


def test_a_winter_in_fahrenheit_is_not_taken_for_warm_weather():
    heating = school.load / 4 + 8 * (12 - school.temperature).clip(lower=0) * school.busy
    assert "warm_heating" not in school.findings(heating, {"temperature": 32 + 1.8 * school.temperature})
