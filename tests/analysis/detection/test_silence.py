from datetime import timedelta

import numpy as np

from app.analysis.detection.silence import gaps, silence, usual_lag
from tests.analysis.detection.building import MONDAY, Building, at

QUARTER, HOUR, DAY = timedelta(minutes=15), timedelta(hours=1), timedelta(days=1)


def test_a_prompt_meter_is_silent_after_some_hours():
    lag = usual_lag([(at(0, n / 4) + timedelta(minutes=1), at(0, n / 4)) for n in range(400)])
    assert silence(at(5), at(5, 3), QUARTER, lag) is None
    incident = silence(at(5), at(5, 4), QUARTER, lag)
    assert (incident.kind, incident.start, incident.is_open) == ("silent", at(5), True)
    assert silence(at(5), at(9), QUARTER, lag).opened_at == incident.opened_at


def test_a_source_that_is_always_a_day_late_is_not_silent():
    lag = usual_lag([(at(day + 1, 23), at(day)) for day in range(10)])
    assert silence(at(9), at(11, 23), QUARTER, lag) is None
    assert silence(at(9), at(13), QUARTER, lag)


def test_one_outage_does_not_become_the_usual_lag():
    hours = [hour for hour in range(240) if not 50 < hour < 120]
    assert usual_lag([(at(0, hour), at(0, hour)) for hour in hours]) == HOUR


def test_a_source_that_rests_at_weekends_is_not_silent_on_sunday():
    lag = usual_lag([(at(day, 6), at(day)) for day in range(19) if day % 7 < 5])
    assert silence(at(18), at(21, 6), QUARTER, lag) is None


def test_a_first_delivery_may_be_that_of_a_daily_export():
    assert silence(at(0), at(1, 7), QUARTER, usual_lag([(at(0, 6), at(0))])) is None


def test_a_meter_without_readings_is_waiting():
    assert silence(None, at(0), QUARTER) is None


def test_planned_work_excuses_silence_until_it_is_over():
    work = [(at(0, 1), at(2))]
    assert silence(at(0), at(2, 2), QUARTER, planned=work) is None
    assert silence(at(0), at(2, 3), QUARTER, planned=work)


def test_long_gaps_in_stored_data_are_silences():
    building = Building(days=7).set(at(1), 1, np.nan).set(at(2), 9, np.nan).set(at(6, 12), 12, np.nan)
    found = gaps(building.history, MONDAY, MONDAY + 7 * DAY)
    assert [(each.start, each.end, each.is_open) for each in found] == [
        (at(2), at(2, 9), False),
        (at(6, 12), at(7), True),
    ]
