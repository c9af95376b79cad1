import numpy as np
import pytest

from tests.support.rig import SCHOOL, ZONE, at, meter_entry, school_load

LOAD = school_load("2024-10-01", "2024-12-01").drop(at("2024-10-09 10:00"))
LOAD[at("2024-11-03 12:00")] = 900


@pytest.mark.parametrize(("kind", "unit", "how"), [("power", "kW", "mean"), ("energy", "kWh", "sum")])
def test_steps_match_resampling_before_and_after_days_are_summarised(rig, kind, unit, how):
    rig.configure(SCHOOL + meter_entry(kind=kind, unit=unit))
    rig.push("main", LOAD)
    for _ in range(2):
        for step, rule in (("1d", "1D"), ("7d", "W-MON")):
            oracle = LOAD.tz_convert(ZONE).resample(rule, label="left", closed="left").agg([how, "max", "count"])
            found = rig.frame("/meters/main/series", step=step)
            assert list(found.index) == list(oracle.index)
            np.testing.assert_allclose(found[["value", "max", "count"]], oracle)
        rig.work(["ask"])


def test_any_number_of_points_keeps_the_peak_and_follows_corrections(rig):
    rig.configure(SCHOOL + meter_entry())
    assert rig.items("/meters/main/series") == []
    rig.push("main", LOAD)
    rig.work(["ask"])
    for most in (3, 10, 100, 300, 5_000):
        found = rig.frame("/meters/main/series", max_points=most)
        assert len(found) <= most and found["max"].max() == 900 and found["count"].sum() == len(LOAD)
    rig.push("main", LOAD[LOAD == 900] / 10)
    rig.work(["ask"])
    assert rig.frame("/meters/main/series", max_points=10)["max"].max() == 90
    assert "multiple of the meter's interval" in rig.api.get("/meters/main/series?step=90min").json()["detail"]


def test_steps_carry_the_band_and_count_flags(rig):
    rig.configure(SCHOOL + meter_entry())
    rig.push("main", school_load("2025-01-24", "2025-02-05"))
    rig.work()
    span = {"from": "2025-02-03", "to": "2025-02-04"}
    (day,), hours = rig.items("/meters/main/series", step="1d", **span), rig.frame("/meters/main/readings", **span)
    assert (day["upper"], day["flagged"]) == (pytest.approx(hours.upper.mean()), hours.flagged.sum())
    assert day["lower"] < day["value_lower"] < day["expected"] < day["value_upper"] < day["upper"]
    np.testing.assert_allclose(rig.frame("/meters/main/series", step="1h", **span).value_upper, hours.upper, rtol=1e-6)
    first = rig.items("/meters/main/series", step="1d")[0]
    assert first["expected"] is first["value_upper"] is None


@pytest.mark.parametrize("step", ["6h", "1d", "7d", "30d"])
def test_a_series_adds_up_to_the_readings_in_its_span(rig, step):
    rig.configure(SCHOOL + meter_entry(kind="energy", unit="kWh"))
    rig.push("main", LOAD)
    for _ in range(2):
        for start, stop in (("2024-10-16", "2024-11-15"), ("2024-10-16 09:00", "2024-11-05 14:00")):
            found = rig.frame("/meters/main/series", step=step, **{"from": start, "to": stop})
            assert found["value"].sum() == pytest.approx(
                LOAD[(LOAD.index >= at(start)) & (LOAD.index < at(stop))].sum()
            )
            assert step != "30d" or list(found.index) == [at("2024-10-16")]
        rig.work(["ask"])
