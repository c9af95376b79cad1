import re
from dataclasses import replace
from datetime import time

import numpy as np
import pandas as pd
import pytest

from app.analysis.assessment.assess import assess
from app.analysis.assessment.checks import what_to_check
from app.analysis.assessment.excess import expectation
from app.analysis.detection.incident import KIND_NAMES, Incident
from app.analysis.measures import MEASURES
from app.analysis.tariff import Period, Pricing, Tariff, pricing_for
from app.core.grid import HOUR
from tests.analysis.detection.building import BASE, BUSY, Building, at


def assessed(building, kind="power", unit="kW", **options):
    found = building.incidents()
    return assess(found[0], building.metered(found, kind=kind, unit=unit), **options)


def test_the_sentence_says_how_much_since_when_and_what_is_odd():
    building = Building(15, days=6, noise=0).add(at(5, 8.25), 48, 31)
    sentence = assessed(building).recent_sentence
    assert sentence == "Gym: 31 kW above normal since Saturday 08:15, while the site was closed."


@pytest.mark.parametrize(
    ("minutes", "kind", "unit", "amount", "excess"),
    [
        (15, "power", "kW", "60 kW", 60 * 72),
        (15, "energy", "kWh", "240 kW", 60 * 4 * 72),
        (60, "counter", "m3", "60 m3 an hour", 60 * 72),
        (60, "power", "L/min", "60 L/min", 60 * 60 * 72),
        (1440, "energy", "therm", "60 therm a day", 60 * 3),
    ],
)
def test_amounts_follow_the_meters_kind_and_unit(minutes, kind, unit, amount, excess):
    result = assessed(Building(minutes, days=5, noise=0.001).add(at(1), 72, 60), kind, unit)
    assert result.sentence.startswith(f"Gym: {amount} above normal")
    assert result.excess == pytest.approx(excess, rel=0.001)


def test_a_night_left_on_is_priced_by_the_hour():
    tariff = Tariff(price=0.3, currency="GBP", periods=(Period(price=0.1, start=time(0), end=time(7)),))
    result = assessed(Building(days=4, noise=0).add(at(1, 18), 12, 50), pricing=Pricing(tariff))
    night = 50 * (6 * 0.3 + 6 * 0.1)
    assert (result.cost, result.weekly_cost) == pytest.approx((night, 7 * night), rel=0.01)
    assert (result.currency, result.priority) == ("GBP", "high")


def test_the_priority_goes_by_the_prices_of_the_incidents_own_days():
    building = Building(days=4, noise=0).add(at(1, 18), 12, 50)
    earlier = [{"until": at(30).date(), "price": 0.2}]
    alone, followed = (
        assessed(building, pricing=Pricing(tariff)) for tariff in (Tariff(price=0.2), Tariff(price=20, earlier=earlier))
    )
    assert (followed.priority, followed.cost) == (alone.priority, alone.cost) == ("high", pytest.approx(120, rel=0.01))


def test_a_tariff_in_another_unit_is_converted():
    result = assessed(
        Building(days=4, noise=0).add(at(1, 18), 12, 50), unit="W", pricing=pricing_for(None, Tariff(price=2), "Wh")
    )
    assert (result.cost, result.priority) == (pytest.approx(1.2), "low")


def test_the_cautious_excess_counts_only_beyond_the_band():
    result = assessed(Building(days=4).add(at(1, 18), 12, 50))
    assert result.excess - result.cautious_excess == pytest.approx(12 * 1.96 * 1.15 * 2, rel=0.01)


def test_a_spike_within_a_long_fault_is_not_counted_twice():
    building = Building(days=8).add(at(0), 8 * 24, 25).add(at(4, 14), 1, 5000)
    found = building.incidents()
    excesses = [assess(incident, building.metered(found)).excess for incident in found]
    assert excesses == pytest.approx([25 * 8 * 24, 5000], rel=0.04)


def test_the_held_expectation_keeps_the_week_and_the_closed_days():
    building = Building(days=18, closed=[-14, 16]).add(at(0), 18 * 24, 30)
    [incident] = building.incidents()
    held = expectation(incident, building.metered(), at(12), at(18)).expected
    assert list(held[[at(12, 12), at(15, 12), at(15, 22), at(16, 12)]]) == pytest.approx(
        [BASE, BUSY, BASE, BASE], abs=4
    )


def test_an_outage_is_urgent():
    result = assessed(Building(days=4).set(at(1, 9), 3, 0))
    assert "next to nothing" in result.sentence
    assert (result.priority, result.excess) == ("high", pytest.approx(-3 * BUSY, rel=0.03))


@pytest.mark.parametrize(
    ("role", "present", "explanation"),
    [("occupancy", 250, "occupied"), ("occupancy", 2, None), ("schedule", 300, None)],
)
def test_people_explain_use_but_a_caretaker_or_a_schedule_does_not(role, present, explanation):
    building = Building(days=7).add(at(5, 8), 9, 70)
    people = np.where(building.during(at(5, 8), 9), present, 300.0 * building.in_use)
    building.signals = {role: pd.Series(people, building.times)}
    result = assessed(building)
    assert result.explanation == explanation
    assert (result.priority == "low") == bool(explanation)


@pytest.mark.parametrize(("surprise", "explanation"), [(-8, "colder"), (0, None), (8, None)])
def test_weather_that_was_not_foreseen_explains_use(surprise, explanation):
    building = Building(days=3)
    foreseen = pd.Series(np.random.default_rng(1).uniform(-6, 6, 38).repeat(24), building.times)
    foreseen[at(1) :] = 0
    building.normal -= 4 * foreseen - 30
    building.load -= 4 * foreseen - 30
    building.signals = {"temperature": foreseen + surprise * building.during(at(1), 24)}
    assert assessed(building.add(at(1), 24, 36), foreseen=foreseen).explanation == explanation


def test_the_submeter_that_accounts_for_the_excess_is_named():
    main = Building(days=4).add(at(1, 18), 12, 50)
    gym, hall = Building(15, days=4, seed=1).add(at(1, 18), 12, 40), Building(days=4, seed=2).add(at(1, 18), 12, 10)
    submeters = [hall.metered(name="Hall"), gym.metered(gym.incidents()), main.metered(name="Tap", unit="L/min")]
    result = assessed(main, submeters=submeters)
    assert (result.submeter.name, result.submeter.share) == ("Gym", pytest.approx(0.8, abs=0.05))
    assert result.submeter.incident == gym.incidents()[0].opened_at
    assert assessed(main, submeters=submeters[:1]).submeter is None


def test_a_large_share_of_very_little_is_not_urgent():
    assert assessed(Building(days=4, base=2, busy=6, noise=0.1).add(at(0, 10), 4 * 24, 2)).priority == "medium"


def test_a_leak_in_the_holidays_is_priced_for_every_hour_of_a_week():
    result = assessed(Building(days=5, closed=range(5)).add(at(1), 4 * 24, 30))
    assert result.weekly_excess == pytest.approx(30 * 168, rel=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_the_rate_the_period_and_the_cost_agree_with_the_readings(seed):
    rng = np.random.default_rng(seed)
    hours = int(rng.integers(10, 60))
    added = rng.uniform(25, 90, hours)
    building = Building(days=6, seed=seed).add(at(1, int(rng.integers(24))), hours, added)
    [incident] = building.incidents()
    result = assess(incident, building.metered(), pricing=Pricing(Tariff(price=0.2)))
    rate = float(re.match(r"Gym: (\d+) kW above normal on average from", result.sentence)[1])
    assert rate * ((incident.end - incident.start) / HOUR) == pytest.approx(result.excess, rel=0.02)
    assert result.excess == pytest.approx(added.sum(), rel=0.1)
    assert result.cost == pytest.approx(0.2 * result.excess)


def test_a_fault_that_has_stopped_for_now_is_not_said_to_go_on():
    building = Building(days=3).add(at(1, 18), 12, 50)
    assert building.incidents()[0].is_open
    assert "kW above normal from Tuesday 18:00 to Wednesday 06:00" in assessed(building).recent_sentence


def test_what_keeps_coming_back_says_how_often_and_counts_nothing_between():
    building = Building(days=21).add(at(7), 5 * 24, 3)
    for day in (5, 12, 19):
        building.add(at(day, 7), 10, 70)
    result = assessed(building)
    assert re.match(r"Gym: 2,\d+ kWh above normal .*, on 3 occasions, while the site was closed", result.sentence)
    assert result.excess == pytest.approx(3 * 10 * 70, rel=0.03)


def test_an_excess_never_has_the_wrong_sign():
    building = Building(days=4).add(at(1, 18), 12, 30)
    [incident] = building.incidents()
    result = assess(incident, building.add(at(1, 20), 9, -60).metered())
    assert 0 < result.cautious_excess <= result.excess


def test_a_few_more_people_do_not_explain_a_full_buildings_load():
    building = Building(days=7).add(at(5, 8), 9, 70)
    people = 40 + np.where(building.during(at(5, 8), 9), 100, 300.0 * building.in_use)
    building.signals = {"occupancy": pd.Series(people, building.times)}
    assert assessed(building).explanation is None


def test_priority_follows_the_cautious_figure():
    building = Building(days=4).add(at(1, 18), 12, 50)
    [incident] = building.incidents()
    unsure = replace(building.metered(), record=building.record.assign(upper=lambda record: record.expected + 49))
    assert (assess(incident, building.metered()).priority, assess(incident, unsure).priority) == ("high", "medium")


def test_gas_is_worth_less_than_electricity_and_a_new_billing_peak_more():
    night = Building(days=4).add(at(1, 18), 12, 25)
    [incident] = night.incidents()
    assert [assess(incident, night.metered(measures=each)).priority for each in (None, "gas")] == ["high", "medium"]
    spike = Building(days=3).add(at(1, 14), 1, 90)
    priorities = [assessed(spike, pricing=Pricing(Tariff(price=0.2, demand_charge=each))).priority for each in (0, 15)]
    assert priorities == ["medium", "high"]


@pytest.mark.parametrize("measures", [None, *MEASURES])
@pytest.mark.parametrize("kind", KIND_NAMES)
def test_every_incident_names_two_or_three_things_to_check(kind, measures):
    incident = Incident(opened_at=at(0), start=at(0), end=at(1), kind=kind, direction=1)
    checks = what_to_check(incident, measures)
    assert 2 <= len(checks) <= 3
    assert ("smell gas" in checks[0]) == ((kind, measures) == ("raised_baseload", "gas"))


def test_what_came_on_after_midnight_was_not_left_on_and_is_sought_in_the_time_clocks():
    result = assessed(Building(days=4).add(at(1, 1), 5, 60))
    assert "left on" not in result.sentence and any("time clocks" in check for check in result.checks)
    assert result.weekly_excess == pytest.approx(5 * result.excess, rel=0.05)


def test_a_meter_that_behaves_as_heating_gets_the_checks_of_heating():
    [incident] = Building(days=4).set(at(1, 9), 3, 0).incidents()
    heating = incident.changed(held=incident.held.model_copy(update={"behaviour": "heating"}))
    assert "breakers" in what_to_check(incident, None)[0] and "lockout" in what_to_check(heating, "electricity")[0]


def test_using_less_is_urgent_only_in_an_outage():
    assert assessed(Building(days=4, base=400, busy=1200).add(at(1, 9), 6, -600)).priority == "medium"
