"""What an import asks: about the file, and about the file beside what the meter holds."""

import gzip
import io
import signal
import zipfile
from datetime import timedelta

import pandas as pd
import pytest

from app.core.errors import Invalid, TooLarge, Unavailable
from app.ingest.exports.options import ReadOptions
from app.services.intake.imports.isolation import Allowance, cause_of_end, read_isolated
from tests.ingest.exports.reading import workbook
from tests.support.rig import SCHOOL, meter_entry, school_load

HELD = school_load("2025-01-20", "2025-01-27").round(2)


@pytest.fixture
def rig(rig):
    rig.configure(SCHOOL + meter_entry() + meter_entry("bills", "1d", "energy", "kWh"))
    return rig


def upload(rig, values, client=None, to="main", **query):
    body = values if isinstance(values, str) else values.rename("value").rename_axis("time").to_csv()
    return (client or rig.api).post(f"/meters/{to}/imports", content=body, params=query)


def question(reply):
    assert reply.status_code == 422, reply.text
    asked = reply.json()["question"]
    return asked["option"], {choice["value"]: choice for choice in asked["choices"]}


def stored(rig):
    return rig.frame("/meters/main/readings", **{"from": "2020-01-01"})["value"].dropna().tolist()


def test_each_choice_says_what_it_would_store_or_still_ask(rig):
    text = "time,Gym,Pool\n03/04/2024 08:00,1,3\n03/04/2024 09:00,2,4\n"
    option, choices = question(upload(rig, text))
    assert (option, "several series" in choices["true"]["problem"]) == ("dayfirst", True)
    option, choices = question(upload(rig, text, dayfirst=True))
    would = {value: choice["would_store"][0]["values"] for value, choice in choices.items()}
    assert (option, would) == ("column", {"Gym": [1, 2], "Pool": [3, 4], "Gym + Pool": [4, 6]})
    assert choices["Pool"]["would_store"][0]["first"] == "2024-04-03T08:00:00-04:00"
    report = rig.ok(upload(rig, text, dayfirst=True, column="Pool"))
    assert stored(rig) == [3, 4]
    assert [(one["column"], one["reason"]) for one in report["unused"]] == [("Gym", "another column was asked for")]


@pytest.mark.parametrize("weeks", [-1, 0, 1])
def test_a_thousandfold_file_is_asked_for_its_unit(rig, weeks):
    rig.push("main", HELD)
    watts = HELD.shift(7 * weeks, freq="24h") * 1000
    option, choices = question(upload(rig, watts))
    assert (option, list(choices)) == ("unit", ["W", "kW"])
    assert choices["W"]["would_store"][0]["mean"] == pytest.approx(HELD.mean())
    rig.ok(upload(rig, watts, unit="W"))
    assert max(stored(rig)) == pytest.approx(HELD.max())


def test_a_file_one_interval_late_is_asked_for_its_stamp(rig):
    rig.push("main", HELD)
    late = HELD[5:-5].shift(freq=timedelta(hours=1))
    option, choices = question(upload(rig, late))
    assert (option, choices["end"]["problem"], "would replace" in choices["start"]["problem"]) == ("stamp", None, True)
    assert rig.ok(upload(rig, late, stamp="end"))["replaced"] == 0


def test_a_few_rows_that_cannot_tell_their_stamp_say_what_was_assumed(rig):
    assert "taken as starts" in " ".join(rig.ok(upload(rig, HELD[8:14]))["series"][0]["notes"])


@pytest.mark.parametrize("held", [32, 48])
def test_they_are_asked_about_if_they_fit_the_readings_one_interval_earlier(rig, held):
    rig.push("main", HELD[:held])
    late = HELD[32:38].shift(freq=timedelta(hours=1))
    assert question(upload(rig, late))[0] == "stamp"
    rig.ok(upload(rig, late, stamp="end"))
    assert stored(rig) == HELD[: max(held, 38)].tolist()


def test_and_if_the_last_file_had_ends(rig):
    late = HELD.shift(freq=timedelta(hours=1))
    rig.ok(upload(rig, late[:24].tz_convert("America/New_York"), stamp="end"))
    assert question(upload(rig, late[56:62]))[0] == "stamp"
    rig.ok(upload(rig, late[56:62], stamp="start"))
    rig.ok(upload(rig, late[80:86]))


def test_a_day_is_replaced_freely_and_more_only_when_asked(rig):
    rig.push("main", HELD[:100])
    assert rig.ok(upload(rig, HELD[:24] + 1))["replaced"] == 24
    before = stored(rig)
    assert question(upload(rig, HELD + 5))[0] == "replace" and stored(rig) == before
    assert rig.ok(upload(rig, HELD + 5, replace=False))["new"] == 68 and stored(rig)[:100] == before
    assert rig.ok(upload(rig, HELD + 5, replace=True))["replaced"] == 100


@pytest.mark.parametrize("wrong", [HELD * 1000, HELD + 5], ids=["thousandfold", "other values"])
def test_a_token_that_may_not_read_learns_nothing_and_overwrites_nothing_unasked(rig, wrong):
    logger = rig.client_as("ingest")
    to_an_empty_meter = rig.ok(upload(rig, wrong, logger, dry_run=True))
    rig.push("main", HELD[:100])
    reply = rig.ok(upload(rig, wrong, logger))
    assert reply | {"id": None, "status": "dry_run"} == to_an_empty_meter
    assert stored(rig) == [*HELD[:100], *wrong[100:]]
    (doubt,) = rig.items("/imports")[0]["doubts"]
    assert doubt.endswith("only readings for new times were stored") and doubt in rig.api.get("/imports/1").text
    rig.ok(upload(rig, wrong, logger, replace=True))
    assert stored(rig) == list(wrong)


def test_nor_does_it_learn_the_last_total_of_an_earlier_file(rig):
    rig.configure(SCHOOL + meter_entry("main", "1h", "energy", "kWh"))
    logger, totals, counts = rig.client_as("ingest"), (5_000 + HELD[:40].cumsum()).round(2), []
    rig.ok(upload(rig, totals[:20], kind="counter"))
    for guess in (totals[25:], totals[25:] - 3_000):
        reply = rig.ok(upload(rig, guess, logger, kind="counter"))
        counts.append((reply["series"][0]["new"], reply["series"][0]["estimated"]))
        rig.ok(rig.api.post(f"/imports/{reply['id']}/undo"))
    assert counts == [(14, 0)] * 2


def test_such_a_token_may_still_revise_a_day(rig):
    rig.push("main", HELD)
    rig.ok(upload(rig, HELD[:24] + 1, rig.client_as("ingest")))
    assert (stored(rig)[:24], rig.items("/imports")[0]["doubts"]) == (list(HELD[:24] + 1), [])


def test_an_answer_about_one_series_of_several_spares_the_others(rig):
    rig.configure(SCHOOL + meter_entry() + meter_entry("gym"))
    rig.push("main", HELD)
    text = pd.DataFrame({"main": HELD * 1000, "gym": HELD}).rename_axis("time").to_csv()

    def send(**query):
        return rig.api.post("/sites/school/imports", content=text, params=query)

    option, choices = question(send())
    assert (option, list(choices)) == ("unit_of", ["main=W", "main=kW"])
    assert [one["mean"] for one in choices["main=W"]["would_store"]] == pytest.approx([HELD.mean()] * 2)
    assert "must begin with the id" in send(unit_of="mian=W").json()["detail"]
    report = rig.ok(send(unit_of="main=W"))
    assert [one["preview"][0]["value"] for one in report["series"]] == pytest.approx([HELD.iloc[0]] * 2)


def test_the_files_days_outrank_only_a_stamp_that_nobody_set(rig):
    rig.configure(SCHOOL + meter_entry() + meter_entry("gym", more='stamp = "start"'))
    text = "time,kW\n" + "".join(
        f"{time},{time.hour}.5\n" for time in pd.date_range("2025-01-20 01:00", periods=24, freq="h")
    )
    assert rig.ok(upload(rig, text))["series"][0]["first"] == "2025-01-20T05:00:00Z"
    assert question(upload(rig, text, to="gym"))[0] == "stamp"


def test_gas_does_not_go_unasked_into_a_meter_that_is_said_to_be_electricity(rig):
    rig.configure(SCHOOL + meter_entry(more='measures = "electricity"'))
    assert question(upload(rig, "time,Gas (kW)\n2025-01-20 08:00,4\n"))[0] == "column"


def test_bills_count_in_their_months_and_say_why_they_give_no_forecast(rig):
    rig.ok(upload(rig, "From,To,kWh\n2024-11-16,2024-12-15,300\n2024-12-16,2025-01-15,620\n", to="bills"))
    rig.work()
    days = rig.frame("/meters/bills/readings", **{"from": "2024-12-01", "to": "2025-01-01"})
    assert (days["value"].sum(), days["estimated"].all()) == (pytest.approx(15 * 10 + 16 * 20), True)
    assert "bills" in rig.get("/meters/bills")["waiting_for"]


def one_long_text():
    """Fifty thousand cells that share a text of 32,000 letters."""
    with (
        zipfile.ZipFile(io.BytesIO(workbook(Data=[["short"]]))) as book,
        zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new,
    ):
        rows = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 50_000))
        parts = {name: book.read(name) for name in book.namelist()}
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 32_000}</t></si></sst>"
        for name, content in parts.items():
            new.writestr(name, content)
    return file.getvalue()


@pytest.mark.slow
def test_a_file_that_would_take_all_memory_is_refused_and_the_next_is_read(rig):
    for body, cause in ((one_long_text(), "MB of memory"), (gzip.compress(b"," * 990_000 + b"\n") * 150, "columns")):
        reply = rig.api.post("/meters/main/imports", content=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (413, True), reply.text
    rig.ok(upload(rig, HELD))


@pytest.mark.parametrize(
    ("code", "kind", "cause"),
    [
        (-signal.SIGABRT, TooLarge, "MB of memory"),
        (-signal.SIGSEGV, Invalid, "crashed"),
        (-signal.SIGKILL, Unavailable, "from outside"),
        (1, Unavailable, "code 1"),
    ],
)
def test_a_reading_that_ends_without_an_answer_is_blamed_on_its_cause(code, kind, cause):
    error = cause_of_end(code, Allowance(10**9, 1))
    assert type(error) is kind and cause in str(error)


@pytest.mark.slow
def test_so_is_one_that_takes_too_long():
    slow = io.BytesIO(b"time,kW\n2025-01-20 08:00,4\n" + b"a word,1\n" * 2_000_000)
    with pytest.raises(TooLarge, match="1 seconds"):
        read_isolated(slow, "UTC", ReadOptions(), allowance=Allowance(10**9, 1))
