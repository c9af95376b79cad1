"""When stamps and dates are settled by the file, and when they are asked about. All values are invented."""

import numpy as np
import pandas as pd
import pytest

from app.core.errors import Invalid
from tests.ingest.exports.asking import AT_EIGHT, BERLIN, USE, asked, rows
from tests.ingest.exports.reading import read, run


class TestStamps:
    QUARTERS = "energy kWh 15min start"

    def day(self, first, count, zone=""):
        return "time,kWh\n" + rows("{t}" + zone + ",{0}", np.arange(count) % 7 + 0.5, first=first, step="15min")

    def test_days_from_a_quarter_past_to_midnight_end_their_intervals(self):
        assert run(self.day("2024-01-17 00:15", 96), BERLIN, meter=self.QUARTERS)[0] == "2024-01-16 23:00"
        assert run(self.day("2024-01-16 23:15", 96, "Z"), BERLIN, meter=self.QUARTERS)[0] == "2024-01-16 23:00"
        assert run(self.day("2024-01-17 00:15", 96), meter=self.QUARTERS, stamp="start")[0] == "2024-01-17 00:15"

    @pytest.mark.parametrize(
        ("first", "count"), [("00:00", 96), ("00:00", 97), ("08:00", 8), ("08:15", 9), ("08:00", 161)]
    )
    def test_other_days_start_them(self, first, count):
        assert run(self.day(f"2024-01-17 {first}", count), meter=self.QUARTERS)[0] == f"2024-01-17 {first}"

    @pytest.mark.parametrize("first", ["00:14", "00:15:02"])
    def test_so_do_times_a_moment_off_the_beat(self, first):
        times = pd.date_range(f"2024-01-17 {first}", periods=96, freq="15min")
        text = "time,kWh\n" + "".join(f"{time},{n % 7}.5\n" for n, time in enumerate(times))
        assert run(text, meter=self.QUARTERS) == ("2024-01-17 00:00", [n % 7 + 0.5 for n in range(96)])

    def test_half_the_evidence_is_a_question(self):
        assert asked(self.day("2024-01-17 00:15", 150), meter=self.QUARTERS) == ("stamp", ["end", "start"])

    @pytest.mark.parametrize(("first", "count"), [("00:15", 2), ("00:15", 41), ("08:15", 16), ("14:15", 40)])
    def test_where_part_of_a_day_is_cut_says_nothing(self, first, count):
        text = self.day(f"2024-01-17 {first}", count)
        assert run(text, meter=self.QUARTERS)[0] == f"2024-01-17 {first}"
        assert run(text, meter=self.QUARTERS, stamp="end")[0] == f"2024-01-17 {first[:2]}:00"

    @pytest.mark.parametrize("step", ["15min", "1h", "1D"])
    @pytest.mark.parametrize("order", [1, -1])
    @pytest.mark.parametrize("row", ["{e},{t},{0}", "{t},{e},{0}", "{e},{0},{t}"])
    def test_of_two_unnamed_times_the_one_that_the_next_row_begins_with_is_the_end(self, row, order, step):
        lines = rows(row, USE, first="2024-01-17 00:00", step=step).splitlines(keepends=True)
        text = row.format("kWh", t="Blip", e="Zorb") + "\n" + "".join(lines[::order])
        assert run(text, meter=f"energy kWh {step.lower()} start") == ("2024-01-17 00:00", USE)

    def test_so_it_is_of_epochs_of_clocks_and_of_a_bills_dates(self):
        epochs = "".join(f"{1705482000 + 3600 * n},{1705478400 + 3600 * n},{USE[n]}\n" for n in range(8))
        assert run("Do,Od,kWh\n" + epochs) == AT_EIGHT
        clocks = "".join(f"17.01.2024,{9 + at}:00,{8 + at}:00,{value}\n" for at, value in enumerate(USE))
        assert run("Dzien,Do,Od,kWh\n" + clocks) == AT_EIGHT
        bills = "Do,Od,kWh\n2024-01-14,2024-01-05,20\n2024-01-24,2024-01-15,30\n"
        assert run(bills, meter="energy kWh 1d start") == ("2024-01-05 00:00", [2] * 10 + [3] * 10)

    def test_an_earlier_time_that_is_no_start_for_certain_is_asked_about(self):
        text = "Zorb,Blip,kWh\n" + "".join(f"2024-01-17 {13 + n}:00,2024-01-17 {8 + n}:00,{USE[n]}\n" for n in range(8))
        assert asked(text) == ("time_column", ["Zorb", "Blip"])
        assert run(text, time_column="Blip") == AT_EIGHT

    def test_so_are_days_of_utc_in_a_zone_an_hour_ahead(self):
        assert asked("time,kWh\n" + rows("{t}+01:00,{0}", USE * 3, first="2024-01-17 01:00"), BERLIN)[0] == "stamp"


class TestPackedDates:
    def days(self, *dates):
        return "Date,Time,kWh\n" + "".join(f"{date},{hour}:00,1.5\n" for date in dates for hour in range(24))

    @pytest.mark.parametrize(
        "dates", ["013124 020124", "310124 010224", "240131 240201", "31012024 1022024", "01312024 02012024"]
    )
    def test_days_that_follow_each_other_show_their_order(self, dates):
        assert run(self.days(*dates.split())) == ("2024-01-31 00:00", [1.5] * 48)

    @pytest.mark.parametrize(("date", "day"), [("030424", "04-03"), ("03042024", "04-03"), ("170124", "01-17")])
    def test_an_open_order_is_asked(self, date, day):
        assert asked(self.days(date))[0] == "dayfirst"
        assert run(self.days(date), dayfirst=True)[0] == f"2024-{day} 00:00"

    def test_a_lost_zero_does_not_make_serial_dates(self):
        assert run(self.days("31724", "31824"))[0] == "2024-03-17 00:00"

    def test_months_are_not_taken_for_days(self):
        with pytest.raises(Invalid, match="no column of dates"):
            read("Date,kWh\n201201,5\n201202,7\n201203,6\n")
