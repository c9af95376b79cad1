"""How exports lay out and name their series. All values are invented."""

from datetime import timedelta

import pytest

from app.core.errors import Invalid
from app.ingest.exports.reader import read_export
from app.ingest.standalone import contents
from tests.ingest.exports.reading import read, run
from tests.ingest.exports.small_tables import BERLIN, LONDON, LONG, THREE, table

LAYOUTS = {
    "hour column": table("Date,Hour,kWh", "2024-01-17,{h},{v}"),
    "hour ending": table("Date,Hour Ending,kWh", "2024-01-17,{n},{v}"),
    "hhmm": table("Date,Time,kWh", "20240117,{h:02}00,{v}"),
    "parts": table("Year,Month,Day,Hour,Minute,Usage", "2024,1,17,{h},0,{v}"),
    "date at midnight": table("Date,Time,kWh", "2024-01-17 00:00:00,{h}:00,{v}"),
    "range": table("Date,Interval,kWh", "2024-01-17,{h:02}:00-{n:02}:00,{v}"),
    "end only": table("Interval End,kWh", "2024-01-17 {n}:00,{v}"),
    "inclusive end": table("End Time,kWh", "2024-01-17 {h}:59:59,{v}"),
    "end before start": table("to,from,kWh", "2024-01-17 {n}:00,2024-01-17 {h}:00,{v}"),
    "billing period": table("From,To,Time,kWh", "2024-01-01,2024-01-31,2024-01-17 {h}:00,{v}"),
    "zone column": table("Date,Time,Time Zone,kWh", "2024-01-17,{n}:00,CET,{v}"),
    "zone in title": table("Time zone: Europe/Paris\ntime,kWh", "2024-01-17 {n}:00,{v}"),
    "hobo": table('"Plot Title: 1"\n"#","Date Time, GMT+01:00","Energy, kWh (LGR S/N: 12)"', "{h},01/17/24 {n}:00,{v}"),
    "campbell": table(
        "TOA5,st,CR1000,1,OS,CPU:p,9,T\nTIMESTAMP,RECORD,E_Tot\nTS,RN,kWh\n,,Tot", "2024-01-17 {h}:00,{h},{v}"
    ),
    "row numbers": table(",time,value", "{h},2024-01-17 {h}:00,{v}"),
    "ids": table("Meter,Account No,Time,Duration,Value", "77,1002003,2024-01-17 {h}:00,3600,{v}"),
    "title with a date and a number": table("2024-01-18,6.5\nTime,Wh", "2024-01-17 {h}:00,{v}e3"),
    "title with dates": table("Period,2024-01-17,2024-01-18\nUnit:,Wh\n\nTime,Value", "2024-01-17 {h}:00,{v}e3"),
    "prefix apart": table("Time,Import K Wh", "2024-01-17 {h}:00,{v}"),
    "day total": table("Day Total,Time,kWh", "45000,2024-01-17 {h}:00,{v}"),
    "watts": table("Time,Power W", "2024-01-17 {h}:00,{v}e3"),
    "unit beneath its label": table("Meter,Unit,Step\nA1,W,60\nTime,Value", "2024-01-17 {h}:00,{v}e3"),
    "unit in a read type": table("Read Type,Time,Value", "Active Import (Wh),2024-01-17 {h}:00,{v}e3"),
    "units row": table("Time,Main\n,Wh", "2024-01-17 {h}:00,{v}e3"),
    "unit column": table("Time,Value,UOM", "2024-01-17 {h}:00,{v}e-3,MWH"),
    "unit in cell": table("Time,Value", "2024-01-17 {h}:00,{v}e3 W-hr {{ok}}"),
    "mixed units": table("Time,Value", "2024-01-17 {h}:00,{v}", values=("1.5 kWh", "2000 Wh", "3 kWh")),
    "among others": table("Time,kW,kWh,kVArh,Cost ($),Temp (F)", "2024-01-17 {h}:00,9,{v},9,9,9"),
    "import beside export": table("Time,Import (kWh),Export (kWh)", "2024-01-17 {h}:00,{v},9"),
    "tariff column": table("Time,Band,Weekday,kWh", "2024-01-17 {h}:00,band {h},Wed,{v}"),
    "spaces": table("date time kWh", "2024-01-17  {h:02}:00   {v}"),
    "bars": table("|time|kWh|\n|---|---|", "|2024-01-17 {h}:00|{v}|"),
    "comment header": table("# logger 4\n# time,Wh", "2024-01-17 {h}:00,{v}e3"),
    "date written once": "Date,Time,kWh\n2024-01-17,8:00,1.5\n,9:00,2\n,10:00,3\n,Total,6.5\n",
    "dated total": table("Date,Time,kWh", "2024-01-17,{h}:00,{v}") + "2024-01-17,,6.5\nExported by the portal\n",
    "header again": table("t,kWh", "2024-01-17 {h}:00,{v}", [8], [1.5]) + table("t,kWh", "2024-01-17 {h}:00,{v}"),
    "twins as columns": table("time,LogA,LogB", "2024-01-17 {h}:00,{v},{v}"),
    "own times": table("Time,Gym (m3),Time,Main (kWh)", "2024-01-16 {h}:30,9,2024-01-17 {h}:00,{v}"),
    "later revision": "time,kWh,updated\n2024-01-17 8:00,1.5,2024-01-19\n"
    + table("", "2024-01-17 {h}:00,{v},2024-01-18", values=(9, 2, 3)),
    "actual before estimate": table("time,kWh,flag", "2024-01-17 {h}:00,{v},A") + "2024-01-17 9:00,9,E\n",
    "blank correction": table("time,kWh", "2024-01-17 {h}:00,{v}") + "2024-01-17 9:00,\n",
    "faulty row": table("time,Status,kWh", "2024-01-17 {h}:00,{{alarm}},{v}") + "2024-01-17 11:00,{down},0\n",
    "superseded": table("time,kWh,status", "2024-01-17 {h}:00,{v},current") + "2024-01-17 9:00,9,superseded\n",
    "named hours": table("Date,Hour,kWh", "2024-01-17,HE{n:02},{v}"),
    "range of hours": table("Date,Hour,kWh", "2024-01-17,{h:02}-{n:02},{v}"),
    "zone named in a column": table("time,timezone,kWh", "2024-01-17 {n}:00,Europe/Paris,{v}"),
    "zone spelt out": table("time,kWh", "2024-01-17 {h}:00 Eastern Standard Time,{v}", (3, 4, 5)),
    "epoch anywhere": table("", "m1,{v},{h}", (1705478400, 1705482000, 1705485600)),
    "epoch beside a wall clock": "time,unix,kWh\n2024-01-17 3:00,1705478400,1.5\n2024-01-17 4:00,1705482000,2\n"
    "2024-01-17 5:00,1705485600,3\n",
    "unit after an equals sign": table("# unit=Wh\ntime,value", "2024-01-17 {h}:00,{v}e3"),
    "unit per interval": table("time,Wh per interval", "2024-01-17 {h}:00,{v}e3"),
    "flags in the cell": table("Time,Value", "2024-01-17 {h}:00,{v} kWh {{overridden}} @ 8"),
    "total of phases": table("Time,L1 (kW),L2 (kW),Total (kW)", "2024-01-17 {h}:00,1,{h},{v}"),
    "kW beside a code": table("Time,kW,foo", "2024-01-17 {h}:00,{v},{h}"),
    "electricity beside gas": table("Time,Gas (therms),Main (Wh)", "2024-01-17 {h}:00,9,{v}e3"),
    "one column in two units": table("Time,Energy (Wh),Energy (kWh)", "2024-01-17 {h}:00,{v}e3,{v}"),
    "net without generation": table("Time,Consumption,Generation,Net", "2024-01-17 {h}:00,{v},0,{v}"),
    "direction as a read type": table("Time,Read Type,kWh", "2024-01-17 {h}:00,Import,{v}\n2024-01-17 {h}:00,Export,0"),
    "bands as registers": "Time,Register,kWh\n2024-01-17 8:00,Import night,1.5\n2024-01-17 8:00,Export night,0\n"
    + table("", "2024-01-17 {h}:00,Import day,{v}\n2024-01-17 {h}:00,Export day,0", (9, 10), (2, 3)),
    "twins a moment apart": table("time,point,value", "2024-01-17 {h}:00:00,A,{v}\n2024-01-17 {h}:00:02,B,{v}"),
    "total under a bare date": table("time,kWh", "2024-01-17 {h}:00,{v}") + "2024-01-17,6.5\n",
    "total in a note": table("time,kWh,note", "2024-01-17 {h}:00,{v},") + "2024-01-17 10:00,6.5,Daily total\n",
    "total from first to last": table("from,to,kWh", "2024-01-17 {h}:00,2024-01-17 {n}:00,{v}")
    + "2024-01-17 8:00,2024-01-18 8:00,6.5\n",
    "final before provisional": table("time,kWh,status", "2024-01-17 {h}:00,{v},final")
    + "2024-01-17 9:00,9,provisional\n",
    "letters under any header": table("time,kWh,A/E", "2024-01-17 {h}:00,{v},A") + "2024-01-17 9:00,9,E\n",
    "unit run into its name": table("time,energywh", "2024-01-17 {h}:00,{v}e3"),
    "unit in a plain title": table("Main meter Wh\nTime,Value", "2024-01-17 {h}:00,{v}e3"),
    "unit of a title's own number": table("Roof, 10 W panels\nTime,Value", "2024-01-17 {h}:00,{v}"),
    "code that looks like a unit": table("Kind,Unit,Time,Value", "PA,Wh,2024-01-17 {h}:00,{v}e3"),
    "spaces within names": table("Date Time Main meter (Wh)", "2024-01-17 {h:02}:00 {v}e3"),
    "spaces within times": table("Timestamp Wh", "2024-01-17 {h:02}:00 {v}e3"),
    "each line in quotes": table('"time,kWh,note"', '"2024-01-17 {h}:00,{v},""a, b"""'),
    "title that says ends": table("Values are for the hour ending at each time\ntime,kWh", "2024-01-17 {n}:00,{v}"),
    "whether a value is estimated": table("time,Usage,Estimated value", "2024-01-17 {h}:00,{v},No"),
    "own times of one date": table("Date,Time,m3,Time,kWh", "2024-01-17,{h}:30,9,{h}:00,{v}"),
    "id that could be an epoch": table("", "m1,2336533093112,20240117{h:02},{v}"),
    "export as a status": table("time,Status,kWh", "2024-01-17 {h}:00,Import,{v}") + "2024-01-17 9:00,Export,9\n",
    "divisor": table("time,value,divisor", "2024-01-17 {h}:00,{v}e3,1000"),
    "exponent": table("time,value,powerOfTenMultiplier,uom", "2024-01-17 {h}:00,{v}e6,-3,Wh"),
    "lost clock": "time,kWh\n1970-01-01 0:00,9\n" + table("", "2024-01-17 {h}:00,{v}"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name):
    assert run(LAYOUTS[name]) == THREE


@pytest.mark.parametrize(("header", "row"), [("ts,Index,Temp", "{h},{v},20.5"), ("reading,ts", "{v},{h}")])
def test_a_register_is_taken_for_neither_an_id_nor_a_date(header, row):
    text = table(header, row, range(1705478400, 1705500000, 3600), (45000, 45002, 45007, 45010, 45019, 45023))
    assert run(text, meter="counter kWh 1h end") == ("2024-01-17 08:00", [2, 5, 3, 9, 4])


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("time,sensor,value", "2024-01-17 {h}:00,7,{v}\n2024-01-17 {h}:00,8,9", "7"),
        ("time,quantity,value", "2024-01-17 {h}:00,heat,{v}\n2024-01-17 {h}:00,gas,230", "heat"),
        ("time,description,value", "2024-01-17 {h}:00,Main,{v}\n2024-01-17 {h}:30,Gym,9", "Main"),
        ("PointID,UTCDateTime,Value", "1,2024-01-17 {h}:00,{v}\n2,2024-01-17 {h}:00,9", "1"),
    ],
)
def test_what_may_name_the_series_of_a_long_file(header, row, column):
    zone = BERLIN if "UTC" in header else "UTC"
    assert run(table(header, row), zone, column=column) == THREE
    with pytest.raises(Invalid, match="several series"):
        read(table(header, row))


def test_times_that_repeat_for_many_points_are_each_rows_own():
    rows = [f"1/17/2024 {hour}:00,p{n},{hour + n}\n" for hour in range(24) for n in range(12)]
    assert run("time,point,kWh\n" + "".join(rows), column="p7")[1] == list(range(7, 31))


def test_a_name_that_is_written_once_stands_for_the_rows_beneath():
    rows = [
        f"{name if hour == 8 else ''},2024-01-17 {hour}:00,{v * hour}\n"
        for name, v in (("A", 1), ("B", 2))
        for hour in (8, 9, 10)
    ]
    assert run("point,time,value\n" + "".join(rows), column="B")[1] == [16, 18, 20]


def test_a_dated_row_called_total_is_skipped_but_a_point_of_that_name_is_not():
    parts = table("Point,Time,kWh", "Main,2024-01-17 {h}:00,{v}", range(6), [1] * 6)
    assert run(parts + "Total,2024-01-17 6:00,6\n")[1] == [1] * 6
    assert run(parts + table("", "Total,2024-01-17 {h}:00,{v}"), column="Total") == THREE


@pytest.mark.parametrize(("first", "used"), [(5, [1, 2, 3, 4, None, 2, 3, 2]), (4, [1, 2, 3, None, 2, 3, 2])])
def test_a_register_goes_on_under_its_successors_serial_number(first, used):
    old = table("time,serial,kWh", "2024-01-17 {h}:00,A1,{v}", range(5), (9000, 9001, 9003, 9006, 9010))
    new = table("", "2024-01-17 {h}:00,B2,{v}", range(first, first + 4), (50, 52, 55, 57))
    assert run(old + new, meter="counter kWh 1h end")[1] == used


def test_a_register_column_that_is_left_at_nought_is_passed_over():
    assert run(table("time,ProfileReadValue,RegisterReadValue", "2024-01-17 {h}:00,{v},0")) == THREE


def test_a_title_over_a_column_of_row_numbers_is_not_its_name():
    assert run(table("Plot Title: Boiler\n#,Date Time,Counts", "{n},2024-01-17 {h}:00,{v}")) == THREE


def test_a_legend_names_the_numbered_columns():
    header = "Point_1:,Gym kWh\nPoint_2:,Pool kWh\nDate,Time,Point_1,Point_2"
    assert run(table(header, "1/17/2024,{h}:00,7,{v}"), column="Pool") == THREE


@pytest.mark.parametrize(
    "name", ["{h}-{n}", "{h:02}h00", "{h:02}.00", "Reading {n}", "V{n}", "hr{h:02}00", "{n}", "use_hh_{n}", None]
)
def test_ways_to_head_the_hours_of_a_day(name):
    header = "Date," + ",".join(name.format(h=h, n=h + 1) for h in range(24)) + "\n" if name else ""
    assert run(header + "2024-01-17," + ",".join(map(str, range(24)))) == ("2024-01-17 00:00", list(range(24)))


@pytest.mark.parametrize(
    ("days", "count", "padding"), [("30/03 31/03", 46, "0"), ("26/10 27/10", 50, "0"), ("26/10 27/10", 50, None)]
)
def test_a_row_a_day_is_padded_with_zeros_or_runs_past_its_header(days, count, padding):
    names = [f"HH{n}" for n in range(1, 51)] if padding else [f"{n // 2}:{n % 2 * 30:02}" for n in range(48)]
    rows = [
        [f"{day}/2024", *map(str, range(1, last + 1)), *([padding] * (50 - last) if padding else [])]
        for day, last in zip(days.split(), (48, count), strict=True)
    ]
    text = "\n".join(map(",".join, [["Date", *names], *rows]))
    assert run(text, LONDON, meter="energy kWh 30min start")[1] == [*range(1, 49), *range(1, count + 1)]


@pytest.mark.parametrize("name", ["{unit}_{n}", "{h:02}:00 {unit}"])
@pytest.mark.parametrize("in_pairs", [False, True])
def test_a_row_a_day_may_hold_several_series(name, in_pairs):
    cells = [(unit, h, h + first) for unit, first in (("kVArh", 50), ("kWh", 0)) for h in range(24)]
    cells.sort(key=lambda cell: cell[1] * in_pairs)
    text = "Date," + ",".join(name.format(unit=unit, h=h, n=h + 1) for unit, h, _ in cells)
    text += "\n2024-01-17," + ",".join(str(value) for *_, value in cells)
    assert run(text) == ("2024-01-17 00:00", list(range(24)))
    assert run(text, meter="energy kvarh 1h start")[1] == list(range(50, 74))


@pytest.mark.parametrize("header", ["", "Date," + ",".join(f"{h}:00,Type" for h in range(24)) + "\n"])
def test_a_flag_beside_an_interval_of_the_day_is_that_intervals_alone(header):
    found = read(header + "2024-01-17," + ",".join(f"{h}.5,{'E' if h == 3 else 'A'}" for h in range(24)))
    assert list(found["value"][found["estimated"]]) == [3.5]


def test_a_long_file_is_split_by_point_and_unit():
    assert run(LONG, column="main") == THREE
    found = contents(read_export(LONG.encode(), "UTC"), "UTC", columns=["Gym"], context=["Fan"])
    assert (found.meters[0].target.kind, found.meters[0].target.grid.interval) == ("energy", timedelta(hours=1))
    assert list(found.context["Fan"]) == [1, 1, 1]
