"""Numbers, encodings, archives, workbooks and Green Button. All values are invented."""

import gzip
import io
import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from app.core.errors import Invalid
from app.ingest.exports.reader import read_export
from tests.ingest.exports.reading import read, run, workbook
from tests.ingest.exports.small_tables import THREE, feed, table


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
    text, archive = table("time,kWh", "2024-01-17 {h}:00,{v}"), io.BytesIO()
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
