"""Rows whose meaning depends on a range, a flag, a code or a serial number beside the value."""

import pytest

from app.core.errors import Invalid
from app.ingest.exports.reader import read_export
from app.ingest.questions import Unsettled
from tests.ingest.exports.reading import read, run, workbook

CHICAGO, BERLIN = "America/Chicago", "Europe/Berlin"


def lines(*rows):
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize("first", [0, 6])
@pytest.mark.parametrize("on_top", [True, False])
@pytest.mark.parametrize(
    ("header", "row", "total"),
    [
        ("date,time", "2024-01-17,{h:02}:00 - {n:02}:00", "2024-01-17,00:00 - 24:00"),
        ("date,time", "2024-01-17,{h:02}:00-{n:02}:00", "2024-01-17,00:00-23:59"),
        ("date,time", "2024-01-17,{h:02}:00", "2024-01-17,00:00 to 24:00"),
        ("date,hour", "2024-01-17,{h}-{n}", "2024-01-17,0-24"),
        ("time", "2024-01-17 {h:02}:00-{n:02}:00", "2024-01-17 00:00-24:00"),
        ("time", "17.01.2024 {h:02}:00 - 17.01.2024 {n:02}:00", "17.01.2024 00:00 - 18.01.2024 00:00"),
        ("date,from,to", "2024-01-17,{h:02}:00,{n:02}:00", "2024-01-17,00:00,24:00"),
        ("date,from,to", "2024-01-17,{h:02}:00,{n:02}:00", "2024-01-17,00:00,23:59"),
        ("date,hour from,hour to", "2024-01-17,{h},{n}", "2024-01-17,0,24"),
        ("from,to", "2024-01-17 {h:02}:00,2024-01-17 {n:02}:00", "2024-01-17 00:00,2024-01-18 00:00"),
    ],
)
def test_a_row_that_spans_the_others_is_a_total(header, row, total, on_top, first):
    values = [3, 1, 4, 1, 5, 9]
    rows = [f"{row.format(h=hour, n=hour + 1)},{value}" for hour, value in enumerate(values, first)]
    rows.insert(0 if on_top else len(rows), f"{total},23")
    text = lines(f"{header},kWh", *rows)
    assert run(text) == (f"2024-01-17 {first:02}:00", values)
    assert read_export(text.encode(), "UTC").channels[0].skipped.reasons == {"a total": (1, [2 if on_top else 8])}


def test_two_ranges_are_not_taken_for_offsets():
    assert run(lines("time,kWh", "2024-01-17 08:00-09:00,3", "2024-01-17 09:00-10:00,1")) == (
        "2024-01-17 08:00",
        [3, 1],
    )


@pytest.mark.parametrize(
    ("day", "hours"), [("2024-03-31", [0, 1, 3, 4, 5, 6]), ("2024-10-27", [0, 1, 2, 2, 3, 4])], ids=["spring", "autumn"]
)
def test_a_range_across_a_clock_change_is_no_total(day, hours):
    rows = [f"{day},{hours[n]:02}:00 - {hours[n + 1]:02}:00,{n + 1}" for n in range(5)]
    assert run(lines("date,time,kWh", *rows), BERLIN)[1] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("DSTFlag", "N N Y N"),
        ("Repeated Hour Flag", "N N Y N"),
        ("fold", "0 0 1 0"),
        ("DST", "Y Y N N"),
        ("is_dst", "true true false false"),
        ("Sommerzeit", "1 1 0 0"),
        ("Sommer-/Winterzeit", "S S W W"),
    ],
)
@pytest.mark.parametrize(("order", "values"), [((0, 2, 1, 3), [1, 2, 3, 4]), ((0, 2, 3), [1, None, 3, 4])])
def test_a_flag_places_the_repeated_hour(header, flags, order, values):
    rows = [f"2024-11-03,{(0, 1, 1, 2)[n]}:00,{flags.split()[n]},{n + 1}" for n in order]
    assert run(lines(f"date,time,{header},kWh", *rows), CHICAGO) == ("2024-11-03 05:00", values)


def test_a_flag_places_hours_that_are_named_by_their_ends():
    rows = [f"2024-11-03,{row}" for row in ("01:00,1,N", "02:00,3,Y", "02:00,2,N", "03:00,4,N")]
    assert run(lines("date,HourEnding,kWh,DSTFlag", *rows), CHICAGO) == ("2024-11-03 05:00", [1, 2, 3, 4])


def test_a_flag_of_the_whole_day_leaves_it_to_the_order():
    rows = [f"2024-11-03 {hour}:00,Y,{value}" for value, hour in enumerate((0, 1, 1, 2), 1)]
    assert run(lines("time,DST,kWh", *rows), CHICAGO) == ("2024-11-03 05:00", [1, 2, 3, 4])


@pytest.mark.parametrize("labels", ["01:00 2A:00 2B:00 03:00", "1 2A 2B 3", "1 2 2X 3"])
@pytest.mark.parametrize(("order", "values"), [((0, 2, 1, 3), [1, 2, 3, 4]), ((0, 2, 3), [1, None, 3, 4])])
def test_a_letter_places_the_repeated_hour(labels, order, values):
    rows = [f"27.10.2024;{labels.split()[n]};{n + 1}" for n in order]
    assert run(lines("Datum;Stunde;kWh", *rows), BERLIN, stamp="start") == ("2024-10-26 23:00", values)


@pytest.mark.parametrize("name", ["Summer", "Daylight"])
def test_a_signal_is_not_taken_for_a_flag(name):
    export = read_export(lines(f"time,kWh,{name}", "2024-07-17 08:00,5,0", "2024-07-17 09:00,6,1").encode(), CHICAGO)
    assert [channel.name for channel in export.channels] == ["kWh", name]


def test_no_daylight_saving_in_july_needs_the_zone():
    rows = [f"2024-07-17 {hour}:00,N,{hour}" for hour in (8, 9, 10)]
    assert run(lines("time,DSTFlag,kWh", *rows), CHICAGO)[0] == "2024-07-17 13:00"
    with pytest.raises(Invalid, match=r"set timezone to 'Etc/GMT\+6"):
        read(lines("time,DST,kWh", *rows), CHICAGO)
    assert run(lines("time,DST,kWh", *rows), CHICAGO, timezone="Etc/GMT+6")[0] == "2024-07-17 14:00"
    assert run(lines("time,DST,kWh", *rows).replace("-07-", "-01-"), CHICAGO)[0] == "2024-01-17 14:00"


@pytest.mark.parametrize(
    ("title", "hour"),
    [
        ("All times are in standard time", 14),
        ("Local Standard Time", 14),
        ("Times are CST all year", 14),
        ("Central Standard Time (not adjusted for daylight saving)", 14),
        ("Eastern Standard Time year-round", 13),
        ("Time zone: America/Denver (no DST)", 15),
        ("Zeitangaben in Winterzeit", 14),
        ("Times do not change with daylight saving time", 14),
        ("Central Standard Time (UTC-6) for the whole year", 14),
        ("Time zone: Central Standard Time", 13),
        ("Times are adjusted for daylight saving", 13),
        ("Times are in standard time or daylight time as on the day", 13),
        ("Zeitangaben in Sommer-/Winterzeit", 13),
    ],
)
def test_a_title_may_say_that_the_clocks_never_change(title, hour):
    assert (
        run(lines(title, "time,kWh", "2024-07-17 08:00,1", "2024-07-17 09:00,2"), CHICAGO)[0] == f"2024-07-17 {hour}:00"
    )


def test_hours_1_to_23_are_the_whole_of_a_short_day():
    text = lines("Fecha;Hora;kWh", *(f"31/03/2024;{hour};{hour % 5}" for hour in range(1, 24)))
    assert run(text, BERLIN) == ("2024-03-30 23:00", [hour % 5 for hour in range(1, 24)])


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("Quality", "192 0 64 24 216"),
        ("OPCQuality", "192 8 68 0 192"),
        ("Quality code", "0xC0 0x00 0x40 0x18 0xC0"),
        ("StatusCode", "0 2147483648 1073741824 2150694912 0"),
    ],
)
def test_opc_quality_codes(header, codes):
    rows = [f"2024-01-17 {hour}:00,{hour}.5,{code}" for hour, code in enumerate(codes.split())]
    found = read(lines(f"time,kWh,{header}", *rows))
    assert (list(found["value"]), list(found["estimated"])) == ([0.5, 2.5, 4.5], [False, True, False])


def test_a_status_of_nought_is_sound_where_no_code_is_opcs():
    assert run(lines("time,kWh,Quality", "2024-01-17 08:00,1.5,0", "2024-01-17 09:00,2,1"))[1] == [1.5, 2]


@pytest.mark.parametrize("header", ["Serial number", "MSN", "Zählernummer"])
@pytest.mark.parametrize("leap", [40, -4])
@pytest.mark.parametrize("meter", ["counter kWh 1h end", "energy kWh 1h start"])
def test_another_serial_number_is_a_swap_however_small_the_step(header, leap, meter):
    totals = [90_000 + total + leap * (n > 3) for n, total in enumerate((0, 1, 3, 6, 8, 12, 15, 17))]
    rows = [f"2024-01-17 {n}:00,{7001 + (n > 3)},{total}" for n, total in enumerate(totals)]
    assert run(lines(f"time,{header},kWh", *rows), meter=meter, kind="counter")[1] == [1, 2, 3, None, 4, 3, 2]


def test_a_register_that_goes_on_in_the_next_sheet_is_not_swapped():
    rows = [[f"2024-01-17 {n}:00", "K7001", 90_000 + n * n] for n in range(8)]
    file = workbook(first=[["time", "serial", "kWh"], *rows[:4]], second=[["time", "serial", "kWh"], *rows[4:]])
    assert run(file, meter="counter kWh 1h end")[1] == [1, 3, 5, 7, 9, 11, 13]


def test_use_in_the_hour_that_spring_skips_is_asked_about_and_padding_is_not():
    def file(at_two):
        values = [5.1, 5.2, at_two, 5.4, 5.5]
        return "time,kWh\n" + "".join(f"2024-03-10 {hour:02}:00,{value}\n" for hour, value in enumerate(values))

    with pytest.raises(Unsettled, match=r"line 4 has a value in the hour.*Etc/GMT\+5"):
        run(file(5.3), "America/New_York")
    assert run(file(5.3), "America/New_York", timezone="Etc/GMT+5") == ("2024-03-10 05:00", [5.1, 5.2, 5.3, 5.4, 5.5])
    padded = ("2024-03-10 05:00", [5.1, 5.2, 5.4, 5.5])
    assert run(file(5.3), "America/New_York", timezone="America/New_York") == padded
    assert [run(file(padding), "America/New_York") for padding in (0, "", 5.2, -9999)] == [padded] * 4
