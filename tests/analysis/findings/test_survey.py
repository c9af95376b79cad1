from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.analysis.findings.reference import achieved
from app.analysis.findings.submeters import includes, nesting
from app.analysis.findings.survey import survey, survey_family
from tests.support.wasteful import Building

school = Building(days=182)
WASTES = [
    8.0 * (school.day >= 120),
    30.0 * (school.during(7, 16) & (school.weekday >= 5) & (school.day // 7 % 2 == 0)),
    40.0 * (school.during(3, 7) & (school.weekday < 5)),
    15.0 * (school.busy & (school.day >= 100)),
]


def claimed(surveyed):
    return sum(finding.excess for finding in surveyed.findings)


def test_wastes_on_top_of_each_other_are_each_counted_once():
    found = survey(school.meter(school.load + sum(WASTES)))
    assert {each.kind for each in found.findings} == {"baseload", "days_off", "long_hours", "lasting_change"}
    # The last hour of the early start is allowed for.
    assert claimed(found) == pytest.approx(sum(WASTES).sum() - 40 * 130, rel=0.08)


def test_a_main_meter_claims_only_what_its_submeters_do_not_whatever_their_unit_and_interval():
    quarters = Building(days=182, interval=timedelta(minutes=15), seed=1)
    gym = quarters.load + 8 * (quarters.day >= 120)
    hourly_gym = gym.groupby(school.grid.floor(quarters.times)).mean()
    meters = {
        "main": school.meter(school.load + hourly_gym + WASTES[1]),
        "wing": school.meter(school.load[:0]),
        "gym": quarters.meter(gym * 250, kind="energy", unit="Wh"),
    }
    found = dict(survey_family({"main": None, "wing": "main", "gym": "wing"}, meters.__getitem__))
    assert {id: [each.kind for each in found[id].findings] for id in found} == {
        "gym": ["baseload"],
        "wing": [],
        "main": ["days_off"],
    }
    assert "baseload" in [each.kind for each in survey(meters["main"]).findings]


def test_submeters_are_told_from_a_separate_building_with_the_same_timetable():
    gym, neighbour = Building(days=182, seed=1).load / 2, Building(days=182, seed=2).load / 2
    loads = {"gym": gym, "main": school.load + gym, "neighbour": neighbour}
    parents = nesting({name: school.meter(load) for name, load in loads.items()}).parents
    assert parents == {"gym": "main", "main": None, "neighbour": None}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("size", [1, 8])
def test_a_neighbour_that_shares_the_weather_is_no_submeter(seed, size):
    random = np.random.default_rng(seed)
    weather = pd.Series(random.normal(0, 1, len(school.times)), school.times).rolling(8, min_periods=1).sum()
    small, large = (weather + random.normal(0, 0.7, len(weather)) + 30 for _ in range(2))
    assert not includes(size * large + 50, small)
    assert includes(small + 30 + random.normal(0, 2, len(weather)), small)


def test_the_amount_is_of_the_days_asked_for_and_missing_days_are_not_waste():
    load = (school.load + WASTES[0]).where((school.day < 150) | (school.day >= 160))
    (found,) = survey(school.meter(load), school.date(140), school.date(182)).findings
    assert (found.first, found.excess) == (school.date(140), pytest.approx(8 * 24 * 32, rel=0.08))


def test_under_four_weeks_is_too_few():
    assert survey(school.meter(school.load[school.day < 27])).claimed is None


@given(st.integers(0, 10_000), st.sampled_from([60, 180, 1440]), st.integers(1, 130))
def test_on_any_readings_no_more_is_claimed_than_was_used(seed, minutes, days):
    random = np.random.default_rng(seed)
    building = Building(days, interval=timedelta(minutes=minutes), seed=seed)
    by_day = random.choice([0, 1, 1, 3, np.nan], days // (stretch := random.integers(1, 40)) + 1)
    load = building.load * by_day[building.day // stretch] * random.exponential(1, len(building.times)).round()
    signals = {
        "temperature": building.temperature.where(random.random(len(load)) < random.random()),
        "occupancy": random.poisson(random.random() + 9 * building.busy),
        "closed": random.random(days)[building.day] < random.choice([0.2, 1]),
    }
    meter = building.meter(load, {role: values for role, values in signals.items() if random.random() < 0.5})
    with np.errstate(all="raise"):
        found = survey(replace(meter, kind="energy", unit="kWh"))
    assert 0 <= claimed(found) <= load.sum()
    assert all(each.yearly_excess > 0 and "nan" not in each.sentence for each in found.findings)


def test_the_reference_has_its_share_of_days_below_it_in_cold_weather_and_in_warm():
    random = np.random.default_rng(0)
    weather = random.uniform(-5, 25, 2000)
    values = (15 - weather).clip(0) + random.exponential(3, 2000)
    below = values < achieved(values, weather, np.ones(2000, dtype=bool), 0.2)
    assert [below[weather < 5].mean(), below[weather > 15].mean()] == pytest.approx([0.2, 0.2], abs=0.05)
    assert np.isnan(achieved(values, weather, weather > 10, 0.2)[weather < 8]).all()
