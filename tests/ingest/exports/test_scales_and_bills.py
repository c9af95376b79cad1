"""Units, factors and bills that are settled or asked about. All values are invented."""

import numpy as np
import pandas as pd
import pytest

from app.ingest.exports.fitting.jumps import without_jumps
from app.ingest.exports.reader import read_export
from app.ingest.questions import Unsettled
from tests.ingest.exports.asking import AT_EIGHT, BERLIN, OTHER, USE, asked, rows
from tests.ingest.exports.reading import read, run


class TestScales:
    @pytest.mark.parametrize(
        "header",
        [
            "time,value\n,zorbs",
            "Zorb,Blip\n,Zorbs",
            "Time,Energy\nyyyy-mm-dd hh:mm,[quatloos]",
            "TIMESTAMP,Main\nTS,zorbs\n,Tot",
            ",Gym\nTime,zorbs",
            "time,Energy\n,100 Wh",
            "time,value\n,x10",
            "time,Gym\ntimestamp,度",
            "Name,Gym\nUnit,zorbs",
        ],
    )
    def test_an_unknown_unit_in_a_row_of_its_own_is_asked_about(self, header):
        text = f"{header}\n" + rows("{t},{0}", USE)
        assert asked(text)[0] == "unit"
        assert run(text, unit="MWh")[1][0] == 3100

    def test_one_in_a_title_holds_for_every_column(self):
        assert asked("Unit: zorbs\ntime,Gym,Pool\n" + rows("{t},{0},{1}", USE, OTHER), column="Pool")[0] == "unit"

    @pytest.mark.parametrize("header", ["Time,Gym,Pool\n,zorbs,kWh", ",Gym,Pool\nTime,zorbs,kWh"])
    def test_one_beneath_a_name_holds_only_for_that_column(self, header):
        text = f"{header}\n" + rows("{t},{0},{1}", OTHER, USE)
        assert (asked(text, column="Gym")[0], run(text, column="Pool")) == ("unit", AT_EIGHT)

    @pytest.mark.parametrize("header", ["Time,Gym,Pool\n,Total usage,Avg", ",School,\nTime,Gym,Pool"])
    def test_a_second_row_of_names_or_known_words_is_no_unit(self, header):
        assert run(f"{header}\n" + rows("{t},{0},{1}", USE, OTHER), column="Gym") == AT_EIGHT

    @pytest.mark.parametrize(
        "unit",
        ["(Sft3)", "[daL]", "daL", "(kWh x 10)", "kWh*100", "(MU)", "(thousands of kWh)", "(Ws)", "(watt-minutes)"],
    )
    def test_an_unknown_unit_is_asked_about(self, unit):
        text = f"time,consumption {unit}\n" + rows("{t},{0}", USE)
        assert (asked(text)[0], run(text, unit="kWh")) == ("unit", AT_EIGHT)

    @pytest.mark.parametrize(("unit", "litres"), [("dl", 0.1), ("(cL)", 0.01), ("hl", 100), ("(Gym)", 1), ("(avg)", 1)])
    def test_a_known_one_is_converted_and_a_remark_is_none(self, unit, litres):
        found = run(f"time,water usage {unit}\n" + rows("{t},{0}", USE), meter="energy L 1h start")[1]
        assert found == pytest.approx(np.multiply(USE, litres))

    @pytest.mark.parametrize("header", ["Wh (A)", "Wh [C]", "Energy (Wh) (L)", "Phase A (Wh)"])
    def test_a_phase_is_no_unit(self, header):
        assert run(f"time,{header}\n" + rows("{t},{0}e3", USE)) == AT_EIGHT

    @pytest.mark.parametrize(("header", "meter"), [("Demand", "energy kWh"), ("Energy", "power kW")])
    def test_a_bare_name_of_the_other_kind_is_asked_for_its_unit(self, header, meter):
        text = f"time,{header}\n" + rows("{t},{0}", USE, step="15min")
        assert asked(text, meter=f"{meter} 15min start")[0] == "unit"

    def test_so_is_an_unknown_unit_in_a_title(self):
        assert asked("Unit: zorbs\ntime,value\n" + rows("{t},{0}", USE))[0] == "unit"

    def test_a_factor_scales_bare_counts(self):
        assert run("time,value,Multiplier\n" + rows("{t},{0}e-1,10", USE)) == AT_EIGHT
        assert run("time,kWh,scale\n" + rows("{t},{0}e3,0.001", USE)) == AT_EIGHT

    @pytest.mark.parametrize(
        ("header", "row"),
        [
            ("time,kWh,CT ratio", "{t},{0},40"),
            ("time,kWh,Conversion factor", "{t},{0},40"),
            ("Multiplier: 40\ntime,kWh", "{t},{0}"),
        ],
    )
    def test_beside_a_unit_it_may_have_been_applied(self, header, row):
        text = f"{header}\n" + rows(row, USE)
        assert asked(text) == ("apply_factor", ["true", "false"])
        assert [run(text, apply_factor=answer)[1][0] for answer in (True, False)] == [124, 3.1]

    @pytest.mark.parametrize("factor", [0.001, 40, 1000])
    def test_a_constant_under_an_unknown_header_may_be_one(self, factor):
        assert asked("time,value,zorb\n" + rows(f"{{t}},{{0}},{factor}", USE))[0] == "column"

    def test_a_thousandfold_jump_is_asked_about(self):
        def channel(values):
            return read_export(("time,kWh\n" + rows("{t},{0}", values)).encode(), "UTC").channels[0]

        jumping = channel([*USE * 3, *np.multiply(OTHER * 3, 1000)])
        with pytest.raises(Unsettled, match="line 26"):
            without_jumps(jumping, None)
        assert without_jumps(jumping, "down").values == pytest.approx([*USE * 3, *OTHER * 3])
        assert without_jumps(jumping, "up").values[0] == 3100
        for ordinary in (channel([*USE, 4200, *USE]), channel([*[0.005] * 14, *USE, 7, 6] * 20)):
            assert without_jumps(ordinary, None) is ordinary


class TestBills:
    DAILY = "energy kWh 1d start"

    @pytest.mark.parametrize(
        "text",
        [
            "From,To,kWh\n2024-02-01,2024-02-29,58\n2024-03-01,2024-03-31,93\n",
            "From,To,kWh,Cost,Days\n01/02/2024,29/02/2024,58,9,29\n01/03/2024,31/03/2024,93,9,31\n",
            "From,To,kWh\n2024-02-01,2024-03-01,58\n2024-03-01,2024-04-01,93\n",
            "Billing period,kWh\n2/1/2024 - 2/29/2024,58\n3/1/2024 - 3/31/2024,93\n",
            "Month,kWh\nFebruary 2024,58\nMarch 2024,93\n",
            "Invoiced,From,To,kWh\n2024-03-09,2024-02-01,2024-02-29,58\n2024-04-08,2024-03-01,2024-03-31,93\n",
            "Month,kWh\nFeb-24,58\nMar-24,93\n",
            "Month,kWh\n2024-03,93\n2024-02,58\n",
            "Month,kWh\n202402,58\n202403,93\n",
            "Previous read date,Current read date,kWh\n2024-02-01,2024-03-01,58\n2024-03-01,2024-04-01,93\n",
            "Year,Month,kWh\n2024,2,58\n2024,3,93\n",
            "Date,kWh\n2024-02-01,58\n2024-03-01,93\n",
            "Date,kWh\n2024-02-29,58\n2024-03-31,93\n",
        ],
    )
    def test_each_is_spread_evenly_over_its_days(self, text):
        found = read(text, BERLIN, self.DAILY)
        assert (list(found["value"]), found["estimated"].all()) == (pytest.approx([2] * 29 + [3] * 31), True)
        assert found.index[0] == pd.Timestamp("2024-02-01", tz=BERLIN)

    def test_and_over_the_intervals_of_a_finer_meter(self):
        found = read("Month,kWh\nMarch 2024,744\n", BERLIN, "power kW 1h end")["value"]
        assert (len(found), found.sum(), found.iloc[0]) == (743, pytest.approx(744), pytest.approx(1))

    def test_one_date_could_start_or_end_a_bill(self):
        text = "Date,kWh\n2024-01-14,99\n2024-02-13,60\n2024-03-15,93\n"
        assert asked(text, meter=self.DAILY)[0] == "stamp"
        assert run(text, meter=self.DAILY, stamp="end") == ("2024-01-14 00:00", [2] * 30 + [3] * 31)

    def test_the_firsts_of_months_are_not_taken_for_days_of_january(self):
        text = "Date,kWh\n" + "".join(f"01/{month:02}/{year},5\n" for year in (2023, 2024) for month in range(1, 13))
        assert asked(text, meter=self.DAILY)[0] == "dayfirst"


@pytest.mark.parametrize("days", [1, 3])
def test_a_register_that_restarts_just_short_of_a_round_number_has_not_rolled_over(days):
    hours = np.arange(1, 24 * days + 6)
    text = "time,kWh\n" + rows("{t},{0}", ((hours - 1) % 24 + 1) * 41.5, first="2024-01-17 01:00")
    assert set(run(text, BERLIN, meter="counter kWh 1h end")[1]) == {41.5}
