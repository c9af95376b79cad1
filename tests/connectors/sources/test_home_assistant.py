"""The manual's recipe, from a stand-in for Home Assistant's history to the stored readings."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from app.analysis.signals import during
from app.connectors.sources.source import Unreadable
from app.core.grid import HOUR, Grid
from app.services.intake.sources.pull import pull as pull_source
from app.services.series.roles import site_signals
from tests.support.home_assistant_server import home_assistant
from tests.support.manual import toml_with
from tests.support.peers import web_server
from tests.support.rig import SCHOOL, meter_entry

START = datetime(2025, 2, 4, tzinfo=UTC)
TEMPERATURE = '[signals.main]\nsite = "school"\nrole = "temperature"\n'


def after(hours):
    return START + timedelta(hours=hours)


@pytest.fixture
def pull(rig, monkeypatch):
    """Pulls at each of these hours after START, and gives the readings by their hour."""
    monkeypatch.setenv("HOME_ASSISTANT_TOKEN", "hunter2")

    def run(entry, states, at, logged=()):
        reported = {"sensor.main_power": [(after(hours), state) for hours, state in states]}
        logged = logged and [(after(hours), message) for hours, message in logged]
        with web_server(home_assistant(reported, lambda: rig.now, "hunter2", logged)) as url:
            recipe = re.sub(r"http://[^/]+", url, toml_with("sources.md", "[sources.home-assistant]"))
            rig.now = after(at[0])
            rig.configure(SCHOOL + entry + recipe.replace('"30d"', '"2d"'))
            for hours in at:
                rig.now = after(hours)
                pull_source(rig.service, "home-assistant", rig.service.config.sources["home-assistant"])
        if entry == TEMPERATURE:
            return None
        items = rig.items("/meters/main/readings", **{"from": "2025-01-01", "to": "2025-03-01"})
        return {(datetime.fromisoformat(item["time"]) - START) / HOUR: item["value"] for item in items}

    return run


@pytest.mark.parametrize("stamp", ["start", "end"])
def test_unavailable_ends_a_value(pull, stamp):
    states = [(0, 40), (0.5, 60), (2, "unavailable"), (30, 10)]
    readings = pull(meter_entry(more=f'stamp = "{stamp}"'), states, at=[3, 32])
    assert readings == {0: 50, 1: 60, 30: 10, 31: 10}


def test_a_sensor_resting_at_zero_reads_zero_for_as_long_as_it_rests(pull):
    readings = pull(meter_entry(interval="15min"), [(0, 5), (1, 0)], at=[2, 2.6, 140])
    assert readings == {quarter / 4: 5 if quarter < 4 else 0 for quarter in range(4 * 140)}


@pytest.mark.parametrize("late", [0, 0.5])
def test_a_steady_counter_stays_steady_across_requests(pull, late):
    states = [(hour + late, 1000 + 10 * hour) for hour in range(40)]
    readings = pull(meter_entry(kind="counter", unit="kWh"), states, at=[20.9, 24.9, 27.9, 30.9])
    assert len(readings) >= 29
    assert list(readings.values()) == pytest.approx([10] * len(readings))


def test_a_counter_at_rest_uses_nothing_and_is_not_silent(pull):
    states = [(hour, 1000 + 10 * hour) for hour in range(5)]
    readings = pull(meter_entry(kind="counter", unit="kWh"), states, at=[5, 7.1, 8.1, 9.1, 40.1])
    assert readings == {hour: 10 if hour < 4 else 0 for hour in range(40)}


def test_an_amount_is_repeated_only_while_it_rests_at_zero(pull):
    readings = pull(meter_entry(kind="energy", unit="kWh"), [(0, 3), (1, 4), (2, 0), (30, 5)], at=[20.5, 40])
    assert readings == {0: 3, 1: 4, 2: 0} | dict.fromkeys(range(3, 30), 0) | {30: 5}


def test_a_signal_stands_until_it_is_unavailable(rig, pull):
    pull(TEMPERATURE, [(0.5, 4), (30, "unavailable"), (33, 6)], at=[20, 35])
    assert None in [item["value"] for item in rig.items("/signals/main/values")]
    with rig.engine.connect() as db:
        values = site_signals(db, "school", START, after(35))["temperature"]
    hourly = during(values, "temperature", Grid("UTC", HOUR), pd.date_range(START, periods=35, freq="h"))
    np.testing.assert_equal(hourly, [4] * 30 + [np.nan] * 3 + [6] * 2)


@pytest.mark.parametrize("on_return", [60, 10], ids=["unchanged", "changed"])
@pytest.mark.parametrize(
    ("logged", "before"),
    [([(3, "stopped"), (40, "started")], {0: 40, 1: 40, 2: 60}), ([(40, "started")], {0: 40, 1: 40})],
    ids=["stopped", "crashed"],
)
def test_nothing_is_measured_while_home_assistant_is_off(pull, logged, before, on_return):
    states = [(0, 40), (2, 60), (39.99, on_return)]
    readings = pull(meter_entry(), states, at=[1.5, 41, 42, 43], logged=logged)
    assert readings == before | dict.fromkeys((40, 41, 42), on_return)


def test_a_value_is_not_held_through_a_crash_of_a_few_minutes(pull):
    states = [(0, 10), (52 / 60, 20), (59.9 / 60, 20)]
    readings = pull(meter_entry(interval="1min"), states, at=[62.5 / 60], logged=[(1, "started")])
    assert {round(hours * 60): value for hours, value in readings.items() if hours > 0.85} == {60: 20, 61: 20}


def test_a_counters_use_while_it_was_off_is_spread_and_is_no_rest(pull):
    states = [(hour, 1000 + 10 * hour) for hour in (0, 1, 2, 30, 31)]
    readings = pull(meter_entry(kind="counter", unit="kWh"), states, at=[31.5], logged=[(30.01, "started")])
    assert readings == pytest.approx(dict.fromkeys(range(31), 10))


def test_a_pull_waits_until_home_assistant_has_started(pull):
    with pytest.raises(Unreadable, match="starting"):
        pull(meter_entry(), [(0, 40)], at=[39.99], logged=[(40, "started")])


def test_without_a_logbook_it_is_read_and_says_what_it_lacks(rig, pull):
    assert pull(meter_entry(), [(0, 40)], at=[2], logged=None) == {0: 40, 1: 40}
    assert "no logbook" in str(rig.get("/sources/home-assistant")["rejected"])
