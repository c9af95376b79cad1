"""What portals, building systems, loggers and spreadsheets write. All values are invented."""

import gzip
import io
import zipfile
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import pandas as pd
import pytest

from app.core.errors import Invalid
from app.ingest.exports.fitting.guessing import guess
from app.ingest.exports.reader import read_export
from app.ingest.questions import Unsettled
from app.ingest.standalone import contents
from tests.ingest.exports.reading import read, run, workbook

THREE = ("2024-01-17 08:00", [1.5, 2, 3])
NEW_YORK, BERLIN, LONDON = "America/New_York", "Europe/Berlin", "Europe/London"


def table(header, row, times=(8, 9, 10), values=(1.5, 2, 3)):
    """`row` has {h} for the hour, {n} for the next and {v} for the value."""
    rows = [row.format(h=hour, n=hour + 1, v=value) for hour, value in zip(times, values, strict=True)]
    return "\n".join([header, *rows] if header else rows) + "\n"


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-01-17T{h:02}:00:00.000Z",
        "2024-01-17 {n:02}:00:00+01",
        "2024-01-17T{n:02}:00:00+01:00[Europe/Paris]",
        "17.01.24 {h}:00 Uhr",
        "17.1.2024 {h}.00",
        "1/17/24 {h}:00:00\u202fAM",
        "1/17/2024 {h} a.m.",
        '"Wednesday, January 17th, 2024 at {h}:00"',
        "Wed Jan 17 {h:02}:00:00 UTC 2024",
        "Wed Jan 17 2024 {n:02}:00:00 GMT+0100 (Central European Standard Time)",
        "17JAN2024:{h:02}:00:00",
        "17 janv. 2024 {h}h00",
        "{h}:00 17/01/2024",
        "20240117{h:02}00",
        "20240117{h:02}",
        "20240117T{h:02}0000Z",
        "2024年1月17日 {h}:00",
        "17.01.2024 {h:02}:00 - 17.01.2024 {n:02}:00",
        "2024-01-17 {h:02}:00-{n:02}:00",
        "2024-01-17T{h:02}:00Z/2024-01-17T{n:02}:00Z",
        '="2024-01-17 {h:02}:00"',
        "1/17/2024 {h}:00a",
        "17-JAN-24 {h:02}.00.00.000000 AM",
        "2024-01-17_{h:02}-00-00",
        "2024-01-17 {n}:00 Europe/Paris",
        "2024-01-17T{n:02}:00:00+01:00 Paris",
    ],
)
def test_ways_to_write_a_time(stamp):
    assert run(table("time,kWh", stamp + ",{v}")) == THREE


@pytest.mark.parametrize("header", ["timestamp,kWh", ""])
@pytest.mark.parametrize("first", ["1705478400", "1705478400000", "1705478400000000000", "45308.333333"])
def test_times_as_numbers(header, first):
    step = 1 / 24 if "." in first else 3600 * 10 ** (len(first) - 10)
    start = float(first) if "." in first else int(first)
    assert run(table(header, "{h},{v}", [start + n * step for n in range(3)])) == THREE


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


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1.234,5|987|12", [1234.5, 987, 12]),
        ("1,234.5|1,000|12", [1234.5, 1000, 12]),
        ("1 234,5|1'000|1\xa0000", [1234.5, 1000, 1000]),
        ("987|1.062|954", [987, 1062, 954]),
        ("987|1,062|954", [987, 1062, 954]),
        ("1,062|2,500|3,125", [1.062, 2.5, 3.125]),
        ("(1.5)|2.5-|−3", [-1.5, -2.5, -3]),
        ("2|65535|3|999999.9|6553.5|-999|-32768|3.4028235E38|4", [2, None, 3, *[None] * 5, 4]),
        ("30|65.535|4294967.3|4.29497E+06|40", [30, None, None, None, 40]),
        ("2|-1|-1|3", [2, None, None, 3]),
        ("2.5|-888|3.1|2.7", [2.5, None, 3.1, 2.7]),
        ("2|-1|3|2", [2, -1, 3, 2]),
        ("9500|9999|10200", [9500, 9999, 10200]),
        ("2|0|0|0|0|4100|2", [2, 0, 0, 0, 0, 4100, 2]),
        ("2|#DIV/0!|???|Error|1_0|inf|3", [2, *[None] * 5, 3]),
    ],
)
def test_numbers_and_error_codes(cells, values):
    assert run(table("time;kWh", "2024-01-17 {h}:00;{v}", range(len(values)), cells.split("|")))[1] == values


@pytest.mark.parametrize(
    ("header", "row", "cells", "first"),
    [
        ("Zeit;Wärme (kWh)", "2024-01-17 {h}:00;{v}", "1.062 1.170 1.054", 1.062),
        ("Time;kWh", "17/01/2024 {h}:00;{v}", "1.062 1.170 1.054", 1.062),
        ("Zeit,kWh", "17.01.2024 {h}:00,{v}", "1.062 1.170 1.054", 1.062),
        ("Zeit;kWh", "17.01.2024 {h}:00;{v}", "1.062 0.970 1.054", 1.062),
        ("Zeit;kWh", "17.01.2024 {h}:00;{v}", "1.062 1.17 1.054", 1.062),
        ("Zeit;kWh", "17.01.2024 {h}:00;{v}", "31.062 41.170 21.054", 31.062),
        ("Zeit;MWh", "17.01.2024 {h}:00;{v}", "1.062 1.170 1.054", 1062),
        ("Zeit;Wh", "17.01.2024 {h}:00;{v}", "1.062 1.170 1.054", 1.062),
        ("Zeit;kWh;°C", "17.01.2024 {h}:00;{v};4,5", "1.062 1.170 1.054", 1062),
        ("Zeit;kWh", "17.01.2024 {h}:00;{v}", "1.062 1.170 1.054", None),
        ("Fecha;Consumo", "17/01/2024 {h}:00;{v}", "1.062 1.170 1.054", None),
        ("Time,kWh", '1/17/2024 {h}:00,"{v}"', "1,062 1,170 1,054", 1062),
        ("Time,Wh", '2024-01-17 {h}:00,"{v}"', "1,062 1,170 1,054", 1.062),
        ("Time,kWh", '17/01/2024 {h}:00,"{v}"', "1,062 1,170 1,054", None),
    ],
)
def test_three_digits_after_a_lone_mark_are_settled_by_the_file_or_the_option(header, row, cells, first):
    text = table(header, row, values=cells.split())
    if first:
        assert run(text)[1][0] == first
        return
    with pytest.raises(Invalid, match=r"line 2 could mark decimals or thousands.*set decimal"):
        read(text)
    assert sorted(run(text, decimal=mark)[1][0] for mark in ".,") == [1.062, 1062]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(encoding):
    text = table("Zeit\tZähler Süd (m³)\tAußen (°C)", "17.01.2024 {h}:00\t{v}\t4")
    assert run(text.encode(encoding), meter="energy L 1h start", column="Zähler Süd")[1] == [1500, 2000, 3000]


@pytest.mark.parametrize("name", ["Δt", "°C", "kW·h", "Gym\xa0€", "Café", "电量"])
def test_one_odd_character_in_a_header_survives(name):
    for encoding in ["utf-8", "utf-16"] + ["cp1252"] * bool(name[0].encode("cp1252", "ignore")):
        export = read_export(table(f"{name},time", "{v},2024-01-17 {h}:00").encode(encoding), "UTC")
        assert export.channels[0].name == name.replace("\xa0", " ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("padding", range(3))
def test_a_long_file_is_not_misjudged_by_a_character_cut_in_half(encoding, padding):
    text = table("\ufefftime,Süd,note" + " " * padding, "2024-01-17 {h}:00,{v}," + "量" * 12_000)
    assert run(text.encode(encoding), column="Süd") == THREE


def test_a_first_row_without_a_time_is_reported_like_any_other():
    text = table("time,kWh\n2024-01-?? 7:00,4", "2024-01-17 {h}:00,{v}")
    assert read_export(text.encode(), "UTC").skipped.reasons == {"no readable date and time": (1, [2])}


def test_archives():
    text, archive = LAYOUTS["hour column"], io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("usage.csv", text)
        packed.writestr("readme.txt", "About this download")
    assert run(archive.getvalue()) == run(gzip.compress(text.encode())) == THREE
    with pytest.raises(Invalid, match="incomplete"):
        read(gzip.compress(text.encode())[:-9])


def test_workbooks():
    day, rows = date(2024, 1, 17), list(zip((8, 9, 10), (1.5, 2, 3), strict=True))
    stamped = [[datetime(2024, 1, 17, hour), value] for hour, value in rows]
    split = [["Date", "Time", "kWh"], *([day, time(hour), value] for hour, value in rows)]
    assert run(workbook(Notes=[["Ask Facilities"]], Data=[[], ["Gym"], *split])) == THREE
    assert run(workbook(Early=[["t", "kWh"], stamped[0]], Late=[["t", "kWh"], *stamped[1:]])) == THREE
    two = workbook(Gym=[["t", "kWh"], *stamped], Pool=[["t", "kWh"], *([t, 1.234] for t, _ in stamped)])
    assert (run(two, column="gym"), run(two, sheet="pool")[1]) == (THREE, [1.234] * 3)
    summary = [["Date", "kWh"], [day, 6.5], [day + timedelta(days=1), 7]]
    notes = [["Exported", datetime(2024, 2, 1, 9), 3]]
    assert run(workbook(Days=summary, Hours=[["t", "kWh"], *stamped], Notes=notes)) == THREE
    assert run(workbook(Early=[["t", "kWh"], *stamped[:2]], Late=stamped[1:])) == THREE
    wide = [["Date", *(timedelta(hours=hour) for hour in range(1, 25))], [day, *range(24)]]
    assert run(workbook(Days=wide)) == ("2024-01-17 00:00", list(range(24)))
    offset = read_export(workbook(Data=[[], [], ["t", "kWh"], stamped[0], [stamped[1][0], "?"]]), "UTC")
    assert offset.channels[0].skipped.reasons == {"not a number": (1, [5])}


def hours(day, labels, zone, **options):
    """The values are the rows' numbers, but 0 where a label ends in `_`."""
    rows = [f"{day} {label.rstrip('_')}:00,{0 if '_' in label else n}" for n, label in enumerate(labels.split(), 1)]
    return run("time,kWh\n" + "\n".join(rows), zone, **options)


END = {"meter": "energy kWh 1h end"}


@pytest.mark.parametrize(
    ("day", "labels", "options", "expected"),
    [
        ("2024-11-03", "0 1 1 2", {}, ("2024-11-03 04:00", [1, 2, 3, 4])),
        ("2024-11-03", "2 1 1 0", {}, ("2024-11-03 04:00", [4, 3, 2, 1])),
        ("2024-11-03", "0 1 2 3 1", {}, ("2024-11-03 04:00", [1, 2, 5, 3, 4])),
        ("2024-11-03", "0 1 2", {}, ("2024-11-03 04:00", [1, 2, None, 3])),
        ("2024-11-03", "1 1 2 3", END, ("2024-11-03 04:00", [1, 2, 3, 4])),
        ("2024-11-03", "1 2 2 3", END, ("2024-11-03 04:00", [1, 2, 3, 4])),
        ("2024-03-10", "1 3 4", END, ("2024-03-10 05:00", [1, 2, 3])),
        ("2024-03-10", "1 2 4", END, ("2024-03-10 05:00", [1, 2, 3])),
        ("2024-03-10", "1 2 3_ 4", END, ("2024-03-10 05:00", [1, 2, 4])),
        ("2024-03-10", "1 2_ 3 4", END, ("2024-03-10 05:00", [1, 3, 4])),
        ("2024-03-10", "1 3 4 2_", {}, ("2024-03-10 06:00", [1, 2, 3])),
        ("2024-03-10", "1 2 3 4", {"stamp": "start", "timezone": NEW_YORK}, ("2024-03-10 06:00", [1, 3, 4])),
    ],
)
def test_the_repeated_and_the_missing_hour(day, labels, options, expected):
    assert hours(day, labels, NEW_YORK, **(options or {"stamp": "start"})) == expected


def test_an_end_time_tells_which_pass_comes_first():
    rows = ["02:00;02:30;3", "02:00;02:30;1", "02:30;03:00;4", "02:30;02:00;2"]
    text = "Date;From;To;kWh\n" + "\n".join(f"27.10.2024;{row}" for row in rows)
    assert run(text, BERLIN, meter="energy kWh 30min start") == ("2024-10-27 00:00", [1, 2, 3, 4])


@pytest.mark.parametrize(("day", "count", "first"), [("27/10/2024", 50, "10-26 23"), ("31/03/2024", 46, "03-31 00")])
def test_counted_periods_on_a_day_with_a_clock_change(day, count, first):
    values, meter = list(range(1, count + 1)), "energy kWh 30min start"
    long = "Date,Settlement Period,kWh\n" + "".join(f"{day},{n},{n}\n" for n in values)
    wide = "Date," + ",".join(f"HH{n:02}" for n in range(1, 51)) + f"\n{day}," + ",".join(map(str, values))
    assert run(long, LONDON, meter=meter) == run(wide, LONDON, meter=meter) == (f"2024-{first}:00", values)


@pytest.mark.parametrize(("day", "count", "first"), [("2024/10/27", 25, "10-26 22"), ("2024/03/31", 23, "03-30 23")])
def test_hours_counted_as_times_on_a_day_with_a_clock_change(day, count, first):
    rows = [f"{date},{n:02}:00,{n}\n" for date, last in ((day, count), ("2024/11/05", 24)) for n in range(1, last + 1)]
    start, values = run("date,time,kWh\n" + "".join(rows), BERLIN)
    assert (start, values[: count + 1]) == (f"2024-{first}:00", [*range(1, count + 1), None])


@pytest.mark.parametrize("order", [1, -1])
def test_a_midnight_under_the_same_date_closes_the_day(order):
    rows = ["17,21:00,0", "17,22:00,1", "17,23:00,2", "17,00:00,3", "18,01:00,4"]
    text = "Date,Time,kWh\n" + "".join(f"2024-01-{row}\n" for row in rows[::order])
    assert run(text) == ("2024-01-17 20:00", [0, 1, 2, 3, 4])


@pytest.mark.parametrize(("pattern", "day"), [("DD/MM/YYYY", "2024-04-03"), ("mm/dd/yyyy", "2024-03-04")])
def test_a_header_may_give_the_order_of_day_and_month(pattern, day):
    assert run(table(f"Date ({pattern}),Time,kWh", "03/04/2024,{h}:00,{v}"))[0] == f"{day} 08:00"


@pytest.mark.parametrize("title", ["All times are UTC", "# timestamps in UTC", "# tz: UTC"])
def test_a_title_may_give_the_zone(title):
    assert run(table(f"{title}\ntime,kWh", "2024-01-17 {h}:00,{v}"), BERLIN) == THREE


@pytest.mark.parametrize(("header", "row"), [("ts,Index,Temp", "{h},{v},20.5"), ("reading,ts", "{v},{h}")])
def test_a_register_is_taken_for_neither_an_id_nor_a_date(header, row):
    text = table(header, row, range(1705478400, 1705500000, 3600), (45000, 45002, 45007, 45010, 45019, 45023))
    assert run(text, meter="counter kWh 1h end") == ("2024-01-17 08:00", [2, 5, 3, 9, 4])


def test_running_on_past_midnight_settles_the_day_and_month():
    assert run("t,kWh\n03/04/2024 23:00,1\n04/04/2024 00:00,2\n", stamp="start")[0] == "2024-04-03 23:00"
    assert run("t,kWh\n03/04/2024 23:00,1\n03/05/2024 00:00,2\n", stamp="start")[0] == "2024-03-04 23:00"


LONG = "time,point,value,unit\n" + "".join(
    f"2024-01-17 {hour}:00,{name},{value},{unit}\n"
    for hour, main in zip((8, 9, 10), (1.5, 2, 3), strict=True)
    for name, value, unit in (("Main", main, "kWh"), ("Main", 7, "kvarh"), ("Gym", hour, "kWh"), ("Fan", "on", ""))
)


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


def test_totals_near_an_error_code_or_among_failed_polls_are_kept():
    high = table("time,Wh", "2024-01-17 {h}:00,{v}", range(5), (4294966000, 4294966500, 4294967000, 204, 704))
    assert run(high, meter="counter Wh 1h end")[1] == [500] * 4
    flapping = table("time,kWh", "2024-01-17 {h}:00,{v}", range(13), [(900 + h) * (1 - h % 2) for h in range(13)])
    assert run(flapping, meter="counter kWh 1h end")[1] == [1] * 12


@pytest.mark.parametrize(
    ("header", "litres"),
    [
        ("Usage (1000 gal)", 3785.411784),
        ("Usage in thousand gallons", 3785.411784),
        ("Usage (100 cu ft)", 2831.6846592),
        ("Usage_CF", 28.316846592),
        ("Water kL", 1e3),
        ("Water (ML)", 1e6),
        ("flow_m3h", 1e3),
        ("flow_l_s", 3600),
    ],
)
def test_units_of_water(header, litres):
    assert run(table(f"time,{header}", "2024-01-17 {h}:00,{v}"), meter="energy L 1h start")[1][1] == pytest.approx(
        2 * litres
    )


@pytest.mark.parametrize("between", [",", " "])
def test_am_and_pm_in_a_column_of_their_own(between):
    text = "Date,Time,Half,kWh\n1/17/2024,11:00,AM,1\n1/17/2024,12:00,PM,2\n1/17/2024,1:00,PM,3\n"
    assert run(text.replace(",", between)) == ("2024-01-17 11:00", [1, 2, 3])


@pytest.mark.parametrize("labels", ["1 2 2X 3", "1 2 2* 3", "HE01 HE02 HE02 HE03"])
def test_a_marked_hour_that_repeats(labels):
    text = table("Date,Hour Ending,kWh", "2024-11-03,{v},{h}", range(4), labels.split())
    assert run(text, NEW_YORK) == ("2024-11-03 04:00", [0, 1, 2, 3])


def test_settlement_periods_are_half_hours_without_a_whole_day():
    text = table("Date,Settlement Period,kWh", "2024-01-17,{h},{v}", (17, 18, 19))
    assert run(text, meter="energy kWh 30min start") == THREE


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


def test_rows_of_uneven_length_count_for_as_long_as_they_say():
    times = ["6:00", "7:00", "8:00", "8:30", "9:00", "9:30", "10:00"]
    rows = [f"2024-01-17,{start},{end},1\n" for start, end in pairwise(times)]
    assert run("Date,From,To,kWh\n" + "".join(rows))[1] == [1, 1, 2, 2]


def test_a_log_of_changes_holds_through_a_lull_but_not_through_an_outage():
    minutes = [*range(10), 120, 180, 240, 300]
    values = [*[4] * 10, 6, "unavailable", 8, 8]
    text = table("Trend type: COV\ntime,kW", "{h},{v}", [1705478400 + 60 * minute for minute in minutes], values)
    assert run(text, meter="power kW 1h start")[1] == [4, 4, 6, None, 8]


def test_a_long_file_is_split_by_point_and_unit():
    assert run(LONG, column="main") == THREE
    found = contents(read_export(LONG.encode(), "UTC"), "UTC", columns=["Gym"], context=["Fan"])
    assert (found.meters[0].target.kind, found.meters[0].target.grid.interval) == ("energy", timedelta(hours=1))
    assert list(found.context["Fan"]) == [1, 1, 1]


def test_rates_amounts_and_registers_are_converted():
    quarters = table("time,kW", "2024-01-17 08:{h:02},{v}", (0, 15, 30, 45), (4, 8, 12, 16))
    assert run(quarters)[1] == [10]
    assert run(quarters.replace("kW", "Wh"), meter="power kW 30min end", stamp="start")[1] == [0.024, 0.056]
    register = table("time,therms", "2024-01-17 {h}:00,{v}", values=(500, 501, 503))
    assert run(register, kind="counter")[1] == pytest.approx([29.3071, 58.6142])


def test_the_meters_kind_chooses_between_a_register_and_its_use():
    text = table("Time,Reading (kWh),Usage (kWh)", "2024-01-17 {h}:00,500{h:02},{v}", range(6), [3, 2] * 3)
    assert (run(text)[1], run(text, meter="counter kWh 1h end")[1]) == ([3, 2] * 3, [1] * 5)


def test_a_register_that_restarts_daily_is_not_taken_for_use():
    totals = [100 * (hour % 24) + 90 + hour % 7 for hour in range(12, 37)]
    text = table("time,kWh", "{h},{v}", range(1705478400, 1705478400 + 25 * 3600, 3600), totals)
    assert guess(read_export(text.encode(), "UTC").channels[0]).kind == "counter"
    with pytest.raises(Invalid, match="kind to 'counter'"):
        read(text)


def test_a_rising_morning_is_not_passed_over_for_a_register():
    text = table("Time,Import (kWh),Export (kWh)", "2024-01-17 {h}:00,{v},0", range(5), range(1, 6))
    assert run(text)[1] == [1, 2, 3, 4, 5]


def test_a_log_of_changes_that_fall_on_the_grid():
    text = table("changed at,kW", "2024-01-17 {h}:00,{v}", (8, 11, 12))
    assert run(text, meter="power kW 1h start")[1] == [1.5, 1.5, 1.5, 2]


def test_a_net_meter_in_whole_units_keeps_its_minus_ones():
    assert run(table("time,Net kWh", "2024-01-17 {h}:00,{v}", values=(2, -1, -1)))[1] == [2, -1, -1]


def test_a_coarser_stretch_is_spread_as_estimates():
    found = read(
        table("time,kWh", "2024-01-17 {h}:00,{v}", range(14), [4] * 14) + "2024-01-17 13:30,4\n",
        meter="energy kWh 30min start",
    )
    assert (list(found.value), list(found.estimated)) == ([2] * 26 + [4, 4], [True] * 26 + [False] * 2)


def feed(*entries):
    return '\n<?xml version="1.0"?><feed xmlns:e="http://naesb.org/espi">' + "\n".join(entries) + "</feed>"


def test_green_button_follows_its_links():
    def series(name, flow, power, values):
        readings = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>3600</e:duration><e:start>{1705478400 + 3600 * n}</e:start>"
            f"</e:timePeriod><e:value>{value}</e:value></e:IntervalReading>"
            for n, value in enumerate(values)
        )
        return (
            f'<entry><link rel="up" href="M/{name}/IntervalBlock"/>'
            f"<e:IntervalBlock>{readings}</e:IntervalBlock></entry>",
            f'<entry><link rel="self" href="M/{name}"/><link rel="related" href="T/{name}"/><e:MeterReading/></entry>',
            f'<entry><link rel="self" href="T/{name}"/><e:ReadingType><e:flowDirection>{flow}</e:flowDirection>'
            f"<e:powerOfTenMultiplier>{power}</e:powerOfTenMultiplier><e:uom>72</e:uom></e:ReadingType></entry>",
        )

    both = feed(*series("1", 19, 3, (7, 8, 9)), *series("10", 1, 2, (15, 20, 30)))
    assert (run(both), run(both, column="received")[1]) == (THREE, [7, 8, 9])


@pytest.mark.parametrize(
    ("described", "block", "period"),
    [
        ("<intervalLength>3600</intervalLength><uom>72</uom>", "<start>1705478400</start>", ""),
        (None, "<unitOfMeasure>WH</unitOfMeasure><secondsPerInterval>3600</secondsPerInterval>", "<start>{}</start>"),
    ],
)
def test_green_button_that_says_once_what_holds_for_all_readings(described, block, period):
    readings = "".join(
        f"<IntervalReading><timePeriod>{period.format(1705478400 + 3600 * n)}</timePeriod><value>{value}</value>"
        "</IntervalReading>"
        for n, value in enumerate((1500, 2000, 3000))
    )
    kind = f"<entry><ReadingType>{described}</ReadingType></entry>" if described else ""
    file = feed(kind, f"<entry><IntervalBlock><interval>{block}</interval>{readings}</IntervalBlock></entry>")
    assert run(file, meter="energy kWh 1h end") == THREE


HOURLY = table("time,kWh", "2024-01-17 {h}:00,{v}", range(12), [3, 1] * 6)
BLOCKS = "Gym\n" + HOURLY + "Pool\n" + HOURLY.replace(",3", ",4").replace(",1", ",2")


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("t,kWh\n03/04/2024,1\n03/05/2024,2\n", {}, "line 2.*dayfirst"),
        ("t,kWh\n13/04/2024 8:00,1\n04/13/2024 9:00,2\n", {}, "line 2 has the day first.*line 3"),
        ("t,kWh\n13/04/2024 8:00,1\n", {"dayfirst": False}, "cannot be read month first"),
        ('t,kWh\n2024-01-17 8:00,"1,234"\n', {}, "line 2.*decimal"),
        ("t,kWh\n2024-01-17 8:00,1,5\n", {}, "line 2 has more cells"),
        ('t,kWh,note\n2024-01-17 8:00,1,"a\n2024-01-17 9:00,2,b\n', {}, "line 2 is never closed"),
        ("t,kWh\n2024-01-17 8:00 XYT,1\n", {}, "XYT"),
        (HOURLY.replace("kWh", "Gas (m3)"), {}, "volume.*cannot be converted"),
        (HOURLY.replace("kWh", "Outside (°C)"), {}, "not a unit of meters"),
        (HOURLY.replace("kWh", "Temperature"), {}, "does not sound like a meter"),
        (table("t,Day centre (kWh),Pool (kWh)", "2024-01-17 {h}:00,9,{v}"), {}, "several series"),
        (table("t,Gym,Pool (kWh)", "2024-01-17 {h}:00,{v},{h}"), {}, "several series"),
        ("100,NEM13,202401190000,A,B\n900\n", {}, "NEM13"),
        (HOURLY.replace("kWh", "Use (kWh x 100)"), {}, "not a known unit"),
        (HOURLY, {"meter": "energy kWh 15min start"}, "every 1 h.*too coarse"),
        (HOURLY, {"meter": "counter kWh 1h start"}, "not running totals"),
        (
            table("t,kWh", "2024-01-17 {h}:00,{v}", range(12), [9000 + n * n for n in range(12)]),
            {},
            "kind to 'counter'",
        ),
        (LONG, {}, "several series.*'Gym'.*column"),
        (LONG, {"column": "Pool"}, "no column or point called 'Pool'.*'Gym'"),
        (BLOCKS, {}, "several series.*'Gym' and 'Pool'"),
        (table("Date,kWh", "2024-01-17,{v}", range(6), range(6)), {}, "lacks the time of day"),
        ("t,kWh\n2024-01-17 8:00,n/a\n2024-01-17 9:00,-9999\n", {}, "no usable value.*error code"),
        ("time,kWh\n", {}, "no rows"),
        ("a,b\n1,2\n3,4\n", {}, "no column of dates"),
        ("<html><body>Sign in</body></html>", {}, "web page"),
        (b"%PDF-1.7", {}, "PDF"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', {}, "document type"),
        (feed("<entry>"), {}, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_right_is_refused_with_its_cause(file, options, cause):
    with pytest.raises(Invalid, match=cause):
        read(file, **options)


def test_a_register_that_runs_both_ways_is_known_for_one():
    used = ([2.1, 1.9] * 6 + [-1.2, -3, -4.1, -3, -2.5, -2, -1, -0.4, -0.2, 1, 2, 2.3]) * 2
    totals = pd.Series(
        pd.Series([80_000, *used]).cumsum().round(1).values, pd.date_range("2024-06-01", periods=49, freq="h")
    )
    file = totals.to_csv(header=["kWh"], index_label="time")
    assert run(file, meter="counter kWh 1h end")[1] == used
    with pytest.raises(Unsettled, match="like a register's running total"):
        run(file)
