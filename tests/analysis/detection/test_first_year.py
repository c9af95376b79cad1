"""Meters with five weeks of history, whose forecasts learn of a change only days later."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.detection.building import MONDAY, Building, at


def boiler(before, after, cold_from=2, thermometer=True):
    """It makes hot water on working days, and heats by the day's temperature. That changes on day `cold_from`."""
    building = Building(days=21, base=0, busy=0, noise=2)
    day = (building.local.normalize() - pd.Timestamp(MONDAY)).days.to_numpy()
    rng = np.random.default_rng(0)
    air = np.where(day < cold_from, before, after) + rng.normal(0, 0.5, 100)[day]

    def use(celsius):
        return (8 + 10 * (15 - celsius).clip(0)) * building.in_use

    building.normal = pd.Series(use(np.full(len(day), before)), building.times, dtype=float)
    building.load = pd.Series(use(air) * rng.normal(1, 0.05, len(day)), building.times)
    building.signals = {"temperature": pd.Series(air, building.times)} if thermometer else {}
    return building


def kinds(building, measures="gas"):
    return [incident.kind for incident in building.incidents(measures=measures)]


@pytest.mark.parametrize("thermometer", [True, False])
def test_its_first_heating_raises_nothing(thermometer):
    building = boiler(19, 7, thermometer=thermometer)
    assert kinds(building) == []
    assert kinds(building, "electricity"), "the same rise is plain on a meter that is not known to heat"


def test_heating_that_comes_on_by_the_calendar_raises_nothing():
    building = boiler(14, 14)
    building.load[at(2) :] *= 4
    assert kinds(building) == []


def test_heating_in_warm_weather_is_still_found():
    building = boiler(19, 19)
    building.load[building.during(at(2), 48)] *= 10
    assert len(kinds(building)) == 1


def test_a_boiler_left_on_for_the_weekend_in_weather_that_it_knows_is_still_found():
    building = boiler(7, 8.5, cold_from=-14).add(at(5), 48, np.random.default_rng(1).normal(70, 3, 48))
    assert "running_closed" in kinds(building)


def test_a_changed_unit_is_still_found_in_new_cold():
    building = boiler(9, 4)
    building.load[at(2) :] *= 1000
    assert kinds(building)[0] == "meter_fault"


@pytest.mark.parametrize(("closed_for", "found"), [(30, 0), (9, 1)])
def test_a_first_term_after_long_holidays_may_use_more_than_the_days_before_them(closed_for, found):
    school = Building(days=3, closed=range(-closed_for, 0))
    school.load[school.in_use & (school.times >= at(0))] += 60
    assert len(school.incidents()) == found


def test_a_hall_that_is_used_once_a_week_is_judged_on_that_day():
    hall = Building(days=3, busy=40)
    for series in (hall.load, hall.normal):
        series[hall.in_use & (hall.local.day_of_week == 1)] += 80
    assert len(hall.add(at(1, 7), 10, 80).incidents()) == 1
