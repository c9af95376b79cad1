"""Which series of a file is taken, and when that is asked. All values are invented."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from app.ingest.exports.reader import read_export
from tests.ingest.exports.asking import AT_EIGHT, BERLIN, OTHER, USE, asked, rows, totals
from tests.ingest.exports.reading import read, run


class TestColumns:
    @pytest.mark.parametrize(
        "header",
        [
            "Power day rate,Gas",
            "Stroom tarief,Gas",
            "Zorb,Blip",
            "Gym (kW),Pool (kWh)",
            "Electricity,Gas (kWh)",
            "Usage,Zorb",
            "Electricity peak rate,Value",
            "Stroom daltarief,Gas (kWh)",
        ],
    )
    def test_no_word_decides_between_two_that_could_be_meters(self, header):
        text = f"time,{header}\n" + rows("{t},{0},{1}", USE, OTHER)
        option, choices = asked(text)
        assert (option, choices[:2]) == ("column", header.split(","))
        assert [run(text, column=choice)[1] for choice in choices[:2]] == [USE, OTHER]

    @pytest.mark.parametrize(
        "header",
        [
            "Usage,Cost",
            "Gym,Outside temperature",
            "kWh,Zorb",
            "Active energy kWh,Returned energy kWh",
            "1.8.0 (kWh),2.8.0 (kWh)",
            "Energy (kWh),Max demand (kW)",
        ],
    )
    def test_what_is_plainly_something_else_is_passed_over(self, header):
        assert run(f"time,{header}\n" + rows("{t},{0},{1}", USE, OTHER)) == AT_EIGHT

    def test_an_unknown_column_is_not_taken_because_the_known_one_is_of_another_meter(self):
        assert asked("time,Gas (m3),Zorb\n" + rows("{t},{0},{1}", USE, OTHER))[0] == "column"

    def test_two_columns_can_be_added_up(self):
        text = "time,A (kWh),B (kWh)\n" + rows("{t},{0},{1}", USE, OTHER)
        assert run(text, column=asked(text)[1][-1])[1] == pytest.approx(np.add(USE, OTHER))

    def test_every_column_is_accounted_for(self):
        text = "Site,From,To,kWh,Unit rate,Status,Note on,Sent\n" + rows("X,{t},{e},{0},0.3,ok,,2024-02-01", USE)
        columns = {column.name: column for column in read_export(text.encode(), "UTC").columns}
        assert list(columns) == text.splitlines()[0].split(",")
        assert [name for name, column in columns.items() if not column.used] == ["Site", "Sent"]

    def test_names_that_differ_in_an_accent_late_in_the_file_stay_apart(self):
        start = "time,point,kWh\n" + rows("{t},Hall,1", range(4000), first="2023-01-01")
        text = start + rows("{t},Küche,{0}\n{t},Köche,{1}", USE, OTHER)
        assert run(text.encode("cp1252"), column="Küche") == AT_EIGHT


class TestSeriesBeneathEachOther:
    @pytest.mark.parametrize("names", [("qa", "qb"), (1, 2), (1580003317462, 1580009926045), (0, 7)])
    @pytest.mark.parametrize("length", [2, 8])
    def test_any_column_that_tells_rows_of_one_time_apart_names_series(self, names, length):
        text = (
            "time,zorb,kWh\n" + rows(f"{{t}},{names[0]},{{0}}", USE) + rows(f"{{t}},{names[1]},{{0}}", OTHER[:length])
        )
        assert asked(text)[0] == "column"
        assert run(text, column=str(names[0])) == AT_EIGHT

    def test_so_does_one_whose_rows_alternate(self):
        text = "time,zorb,kWh\n" + rows("{t},a,{0}", USE) + rows("{t},b,{0}", OTHER, first="2024-01-17 08:30")
        assert asked(text) == ("column", ["a", "b", "a + b"])

    def test_a_stretch_that_comes_twice_is_no_correction(self):
        text = "time,kWh\n" + rows("{t},1", range(100), first="2024-01-01") + rows("{t},{0}\n{t},{1}", USE, OTHER)
        assert asked(text) == ("repeats", ["last", "first", "sum"])
        ends = [list(read(text, repeats=answer)["value"][-8:]) for answer in ("last", "first", "sum")]
        assert ends == [OTHER, USE, pytest.approx(np.add(USE, OTHER))]

    def test_a_label_of_the_repeated_hour_names_no_series(self):
        text = "time,zorb,kWh\n" + "".join(
            f"2024-10-27 {hour}:00,{label},{n}\n" for n, (hour, label) in enumerate(zip("01223", "aaabb", strict=True))
        )
        assert run(text, BERLIN)[1] == [0, 1, 2, 3, 4]


class TestTables:
    def test_a_table_beneath_another_has_its_own_header(self):
        text = (
            "Gym\nTime,Wh\n"
            + rows("{t},{0}e3", USE)
            + "Total,29800\n\nPool\nNo,Litres,Date\n"
            + rows("7,{0},{t}", OTHER)
        )
        assert run(text, column="Gym") == AT_EIGHT
        assert run(text, meter="energy L 1h start")[1] == OTHER

    def test_each_day_of_each_direction_under_its_own_header(self):
        def block(direction, values, first):
            title = f"\nData for period starting: {first} for 4 hours\n"
            header = f"Energy {direction} time period,Usage(Real energy in kilowatt-hours),Reading quality\n"
            return title + header + rows("{t} to {e},{0},", values, first=first)

        text = "Energy Usage Information\nFor location: nowhere\n"
        for half, first in ((slice(4), "2024-01-17 08:00"), (slice(4, 8), "2024-01-17 12:00")):
            text += block("Delivered", USE[half], first) + block("Received", OTHER[half], first)
        assert (run(text), run(text, column="Received")[1]) == (AT_EIGHT, OTHER)

    def test_the_first_tables_own_title_need_not_be_its_nearest(self):
        first, second = rows("{t},{0}", OTHER), rows("{t},{0}", USE)
        text = f"Flow: Received\nA report\nTime,kWh\n{first}\nFlow: Delivered\nTime,kWh\n{second}"
        assert (run(text), run(text, column="Received")[1]) == (AT_EIGHT, OTHER)

    def test_a_title_may_give_each_table_its_unit(self):
        first, second = rows("{t},{0}e3", USE[:4]), rows("{t},{0}", OTHER)
        assert run(f"Active (Wh)\ntime,value\n{first}Reactive (kvarh)\ntime,value\n{second}")[1] == USE[:4]

    def test_pages_of_a_long_report_are_one_series(self):
        pages = [pd.Timestamp("2020-01-01") + timedelta(hours=4000 * page) for page in range(13)]
        text = "".join(
            f"Page {n}\n\nTime,kWh\n" + rows("{t},{0}", range(2, 4002), first=first) for n, first in enumerate(pages)
        )
        export = read_export(text.encode(), "UTC")
        assert [len(channel.values) for channel in export.channels] == [52_000]
        assert export.skipped.reasons["a title or header between tables"][0] == 24

    def test_tables_side_by_side_keep_their_own_times_and_names(self):
        left = rows("Gym,{t},{e},{0}", OTHER[:3], first="2024-01-10", step="1D").splitlines()
        right = rows("Pool,{t},{e},{0}", USE).splitlines()
        text = "Name,Start,End,kWh,Name,Start,End,kWh\n"
        text += "".join(f"{left[n] if n < 3 else ',,,'},{row}\n" for n, row in enumerate(right))
        assert run(text, column="Pool") == AT_EIGHT
        assert run(text, column="Gym", meter="energy kWh 1d start") == ("2024-01-10 00:00", OTHER[:3])

    @pytest.mark.parametrize(
        "header",
        [
            "Time,Roof,Feed\ndatetime,float,float\n,Wh,Wh",
            ",SN: 1,SN: 1\n,Box 4,Box 4\n,2100,2100\n,Roof,Feed\n,Counter,Analog\nyyyy-MM-dd HH:mm,Wh,Wh",
        ],
    )
    def test_names_above_types_and_units(self, header):
        assert run(f"{header}\n" + rows("{t},{0}e3,{1}e3", OTHER, USE), column="Feed") == AT_EIGHT

    @pytest.mark.parametrize("empty", ["", ",,", "2023-01-01 00:00,,", "2023-01-01 00:00,-,-"])
    def test_many_empty_rows_at_the_top(self, empty):
        assert run("time,Wh,°C\n" + f"{empty}\n" * 1500 + rows("{t},{0}e3,4", USE)) == AT_EIGHT

    @pytest.mark.parametrize(
        "row", ["11,604418735,{day},{use}", "{day},1900047710226,604418735,{use}", "{day},{sum},{use}"]
    )
    def test_ids_and_totals_are_not_half_hours(self, row):
        days = [(np.arange(48) * day % 7 + 1.5).tolist() for day in (2, 3, 4)]
        text = "".join(
            row.format(day=f"2024-01-1{n}", use=",".join(map(str, day)), sum=sum(day)) + "\n"
            for n, day in enumerate(days)
        )
        assert run(text, meter="energy kWh 30min start")[1] == [value for day in days for value in day]


class TestTariffBands:
    NIGHT, DAY = [*USE[:3], 0, 0, 0, 0, 0], [0, 0, 0, *USE[3:]]

    @pytest.mark.parametrize(
        "header",
        [
            "Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh",
            "1.8.1 (kWh),1.8.2 (kWh),2.8.1 (kWh),2.8.2 (kWh)",
            "Bezug NT [kWh],Bezug HT [kWh],Einspeisung NT [kWh],Einspeisung HT [kWh]",
            "Off-peak (kWh),Peak (kWh),Gas (m3),Water (m3)",
        ],
    )
    def test_registers_that_run_in_turn_add_up(self, header):
        text = f"time,{header}\n" + rows(
            "{t},{0},{1},70.5,{2}", totals(self.NIGHT), totals(self.DAY, 90), totals(OTHER)
        )
        assert run(text, meter="counter kWh 1h end") == AT_EIGHT
        assert run(text, meter="counter kWh 1h end", column=header.split(",")[0])[1] == self.NIGHT

    @pytest.mark.parametrize("idle", [0, ""])
    def test_so_do_amounts(self, idle):
        bands = ([value or idle for value in band] for band in (self.NIGHT, self.DAY))
        assert run("time,Night rate kWh,Day rate kWh\n" + rows("{t},{0},{1}", *bands)) == AT_EIGHT

    def test_days_cannot_show_turns_so_their_names_must_be_plain(self):
        days, daily = rows("{t},{0},{1}", USE, OTHER, first="2024-01-17", step="1D"), "energy kWh 1d start"
        assert run("time,Day kWh,Night kWh\n" + days, meter=daily)[1] == pytest.approx(np.add(USE, OTHER))
        assert asked("time,Zone 1 kWh,Zone 2 kWh\n" + days, meter=daily)[0] == "column"

    def test_a_total_that_the_file_gives_is_not_made_again(self):
        text = "time,T1 (kWh),T2 (kWh),Zorb (kWh)\n" + rows("{t},{0},{1},{2}", self.NIGHT, self.DAY, USE)
        assert (run(text), len(read_export(text.encode(), "UTC").channels)) == (AT_EIGHT, 3)

    @pytest.mark.parametrize(("header", "first"), [("Zone 1 kWh,Zone 2 kWh", USE), ("Pump 1 kWh,Pump 2 kWh", NIGHT)])
    def test_neither_the_names_nor_the_turns_are_enough(self, header, first):
        assert asked(f"time,{header}\n" + rows("{t},{0},{1}", first, self.DAY))[0] == "column"
