from datetime import timedelta

import pandas as pd
import pytest

from app.analysis.signals import during
from app.core.errors import Invalid
from app.core.grid import Grid
from app.services.context.config import parse_config
from app.services.series.roles import site_signals
from tests.support.calendars import calendar
from tests.support.peers import free_port, web_server
from tests.support.rig import SCHOOL, ZONE, at, meter_entry, school_load

TERM = "SUMMARY:First day of term | DTSTART:20250102"
SNOW = "SUMMARY:No school (snow) | DTSTART:20250204"
BREAK = "SUMMARY:Winter break | DTSTART:20250217 | DTEND:20250219"
HALF = "SUMMARY:Early release | DTSTART:20250212"
MORNING = "SUMMARY:No school until ten | DTSTART:20250213T040000 | DTEND:20250213T100000"
ENTRY = '[calendars.district]\nsite = "school"\nmatch = ["no school", "break"]\n'


def closed(rig):
    return {item["day"][5:]: item["share"] for item in rig.items("/sites/school/closed-days")}


def as_forecasts_see_it(rig, role, day):
    """By the hour."""
    grid = Grid(ZONE, timedelta(hours=1))
    with rig.engine.connect() as db:
        values = site_signals(db, "school", at(day), at(day) + timedelta(days=1))[role]
    return list(during(values, role, grid, grid.day(grid.day_of(at(day)))))


def upload(rig, *events, **query):
    return rig.api.put("/sites/school/calendars/district", content=calendar(*events), params=query)


def test_a_calendar_at_a_url_is_followed_through_changes_and_an_outage(rig):
    port, events = free_port(), [TERM, SNOW, BREAK, HALF, MORNING]
    with web_server(lambda *_: calendar(*events), port) as url:
        rig.configure(f'{SCHOOL}{ENTRY}url = "{url}/private-hunter2/basic.ics"')
        rig.work()
    before = closed(rig)
    assert before == {"02-04": 1, "02-12": 0.5, "02-13": 0.25, "02-17": 1, "02-18": 1}

    rig.advance(hours=1)
    rig.work(may_fail=True)
    assert (closed(rig), rig.get("/sources/district")["state"]) == (before, "failing")
    assert "hunter2" not in rig.api.get("/sources").text

    events = [TERM, HALF]
    with web_server(lambda *_: calendar(*events), port):
        rig.advance(hours=1)
        rig.work()
    assert closed(rig) == {"02-12": 0.5}


def test_a_file_that_drops_the_past_or_is_cut_short_loses_nothing(rig):
    rig.configure(f'{SCHOOL}{ENTRY}path = "district.ics"')
    for content, days in [
        (calendar(SNOW, BREAK), ["02-04", "02-17", "02-18"]),
        (calendar(BREAK), ["02-04", "02-17", "02-18"]),
        (calendar(BREAK)[:40], ["02-04", "02-17", "02-18"]),
        (calendar(), ["02-04"]),
    ]:
        (rig.folder / "district.ics").write_bytes(content)
        rig.advance(hours=1)
        rig.work(may_fail=True)
        assert list(closed(rig)) == days


def test_an_upload_reports_what_counted_and_replaces_the_last(rig):
    rig.configure(SCHOOL)
    report = rig.ok(upload(rig, TERM, SNOW, BREAK, ignore="first day"))
    assert (report["events"], report["left_out"]) == (
        {"No school (snow)": 1, "Winter break": 1},
        {"First day of term": 1},
    )
    assert rig.ok(upload(rig, TERM, SNOW, BREAK, ignore="first day"))["changed"] == 0
    assert upload(rig, "DTSTART:never").status_code == 422
    assert upload(rig, SNOW, role="schedule").status_code == 409
    assert rig.client_as("viewer").put("/sites/school/calendars/district", content=calendar()).status_code == 403
    assert len(closed(rig)) == 3
    rig.ok(upload(rig, SNOW))
    assert closed(rig) == {"02-04": 1}
    rig.ok(rig.api.delete(f"/signals/{report['signal']}"))
    assert closed(rig) == {}


def test_without_match_a_schools_activities_do_not_close_it(rig):
    rig.configure(SCHOOL)
    titles = ("Easter", "Spring concert", "Reading Day (no classes)")
    days = [f"SUMMARY:{title} | DTSTART:20250303" for title in titles]
    evening = "SUMMARY:PTA | DTSTART:20250303T190000 | DURATION:PT2H"
    assert set(rig.ok(upload(rig, TERM, evening, *days))["events"]) == {"Easter", "Reading Day (no classes)"}


def test_odd_requests_are_refused_with_a_cause_and_change_nothing(rig):
    rig.configure(SCHOOL)
    replies = [
        rig.api.delete("/sites/school/closed-days/9999-12-31"),
        rig.api.post("/sites/school/closed-days", json={"day": "0001-01-01"}),
        rig.api.post("/sites/school/closed-days", json={"day": "2025-02-04", "last_day": "2035-02-04"}),
        rig.api.put("/sites/school/opening-hours", json={"hours": {"mon\x00": "8-16"}}),
        rig.api.put("/sites/school/opening-hours", json={"hours": {}}),
        rig.api.put(f"/sites/school/calendars/{'a' * 100}", content=calendar(SNOW)),
        upload(rig, SNOW, match="?"),
        upload(rig, SNOW, mtach="snow"),
        upload(rig, "DTSTART:20250204 | DURATION:P9999999D"),
    ]
    assert [reply.status_code for reply in replies] == [422] * len(replies)
    assert (
        rig.items("/signals")
        == rig.items("/sites/school/closed-days", **{"from": "0001-01-02", "to": "9999-01-01"})
        == []
    )


def test_a_calendar_as_a_schedule(rig):
    rig.configure(SCHOOL)
    rig.ok(upload(rig, "DTSTART:20250106T180000 | DTEND:20250106T210000 | RRULE:FREQ=WEEKLY", role="schedule"))
    assert as_forecasts_see_it(rig, "schedule", "2025-03-10") == [0] * 18 + [1] * 3 + [0] * 3
    assert as_forecasts_see_it(rig, "schedule", "2025-03-11") == [0] * 24


def test_a_persons_word_outranks_the_calendar(rig):
    rig.configure(SCHOOL)
    rig.ok(upload(rig, BREAK, HALF))
    rig.ok(rig.api.delete("/sites/school/closed-days/2025-02-17"))
    [marked] = rig.ok(rig.api.post("/sites/school/closed-days", json={"day": "2025-02-12", "reason": "Snow"}))["items"]
    assert (marked["reason"], marked["marked"], marked["signals"]) == ("Snow", True, ["school.district"])
    rig.ok(upload(rig, BREAK, HALF))
    assert closed(rig) == {"02-12": 1, "02-18": 1}
    assert as_forecasts_see_it(rig, "closed", "2025-02-12") == [1] * 24
    assert as_forecasts_see_it(rig, "closed", "2025-02-17") == [0] * 24
    assert rig.api.delete("/sites/school/closed-days/2025-02-17").status_code == 404
    backwards = rig.api.post("/sites/school/closed-days", json={"day": "2025-02-12", "last_day": "2025-02-11"})
    assert "last_day" in backwards.json()["detail"]


def test_new_opening_hours_leave_the_past_as_it_was_unless_dated(rig):
    def hours_on(day):
        return sum(as_forecasts_see_it(rig, "schedule", day))

    for entry, expected in [
        ('hours = { mon-fri = "7am-4pm" }', (9, 9, 9)),
        ('hours = { mon-fri = "08:00-12:30" }', (9, 9, 4.5)),
        ('hours = { mon-fri = "08:00-12:30" }\nsince = 2025-01-01', (9, 4.5, 4.5)),
    ]:
        rig.configure(f'{SCHOOL}[calendars.hours]\nsite = "school"\n{entry}')
        rig.work()
        assert (hours_on("2024-02-06"), hours_on("2025-02-04"), hours_on("2025-02-06")) == expected
    rig.ok(rig.api.put("/sites/school/opening-hours", json={"hours": {"sat": "9:00-11:00"}}))
    assert (hours_on("2025-02-06"), hours_on("2025-02-08"), hours_on("2025-02-09")) == (4.5, 2, 0)


@pytest.mark.parametrize("how", ["by hand", "by calendar"])
def test_a_snow_day_is_forecast_and_judged_again_and_marked_as_reissued(rig, how):
    rig.configure(SCHOOL + meter_entry())
    load = school_load("2025-01-06", "2025-02-05 12:00")
    load[at("2025-02-04") : at("2025-02-04 23:00")] = 20.0
    rig.push("main", load)
    rig.work()

    def school_hours():
        return rig.frame("/meters/main/readings", **{"from": "2025-02-04T07:00", "to": "2025-02-04T16:00"})

    assert school_hours()["flagged"].all()
    runs = len(rig.items("/meters/main/runs"))
    rig.ok(
        rig.api.post("/sites/school/closed-days", json={"day": "2025-02-04"}) if how == "by hand" else upload(rig, SNOW)
    )
    rig.work()
    assert school_hours()["expected"].mean() < 30
    assert not school_hours()["flagged"].any()
    again = pd.DataFrame(rig.items("/meters/main/runs")[:-runs])
    assert dict(zip(again["day"], again["origin"], strict=True)) == {"2025-02-03": "reissued", "2025-02-05": "live"}

    rig.ok(rig.api.delete("/sites/school/closed-days/2025-02-04"))
    rig.work()
    assert school_hours()["flagged"].all()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (ENTRY, "calendars.district: needs exactly one of"),
        (ENTRY.replace('"school"', '"skool"') + 'path = "a.ics"', "no site 'skool'"),
        ('[calendars.a]\nsite = "school"\nhours = { mon = "8-4" }', "calendars.a.hours: .*afternoon"),
        (ENTRY.replace("district", "main") + 'path = "a.ics"\n' + meter_entry(), "name is taken"),
    ],
)
def test_a_bad_entry_is_named(entry, message):
    with pytest.raises(Invalid, match=message):
        parse_config(SCHOOL + entry)


def test_a_dry_run_lists_each_title_with_what_the_meters_say(rig):
    rig.configure(SCHOOL + meter_entry())
    load = school_load("2025-01-01", "2025-02-05")
    load[at("2025-01-20") : at("2025-01-21 23:00")] = 20.0
    rig.push("main", load)
    founders = "SUMMARY:Founders Days | DTSTART:20250120 | DTEND:20250122"
    worked = "SUMMARY:No school | DTSTART:20250124 | DTEND:20250127"
    report = rig.ok(upload(rig, TERM, founders, worked, BREAK, dry_run=True))
    assert [(one["title"], one["counts"], one["looked_closed"], one["looked_open"]) for one in report["titles"]] == [
        ("First day of term", False, 0, 1),
        ("Founders Days", False, 2, 0),
        ("No school", True, 0, 1),
        ("Winter break", True, 0, 0),
    ]
    assert closed(rig) == {}
    rig.ok(upload(rig, TERM, founders, worked, BREAK, take="Founders Days", leave="No school"))
    assert list(closed(rig)) == ["01-20", "01-21", "02-17", "02-18"]


def test_closed_days_have_their_events_name_until_the_feed_changes_it(rig):
    rig.configure(f'{SCHOOL}{ENTRY}path = "district.ics"')
    for title in ("Winter break", "February break"):
        (rig.folder / "district.ics").write_bytes(calendar(BREAK.replace("Winter break", title)))
        rig.advance(hours=1)
        rig.work()
        assert [day["events"] for day in rig.items("/sites/school/closed-days")] == [[title]] * 2


def test_saved_opening_hours_are_given_back(rig):
    rig.configure(SCHOOL)
    assert rig.get("/sites/school/opening-hours") == {"hours": {}}
    rig.ok(rig.api.put("/sites/school/opening-hours", json={"hours": {"mon-thu": "7am-4pm", "sat": "22:00-02:00"}}))
    assert list(rig.get("/sites/school/opening-hours")["hours"].values()) == ["07:00-16:00"] * 4 + [
        "",
        "22:00-02:00",
        "",
    ]


def test_a_public_holiday_can_be_opened(rig):
    rig.configure(SCHOOL.replace("[sites.school]", '[sites.school]\ncountry = "US"') + meter_entry())
    load = school_load("2024-12-16", "2025-01-22")
    load[at("2024-12-25") : at("2024-12-25 23:00")] = load[at("2025-01-01") : at("2025-01-01 23:00")] = 20.0
    rig.now = at("2025-01-22 01:00")
    rig.push("main", load)

    def expected_on_the_holiday():
        rig.work()
        hours = rig.frame("/meters/main/readings", **{"from": "2025-01-20T08:00", "to": "2025-01-20T15:00"})
        return hours["expected"].mean()

    assert expected_on_the_holiday() < 50
    rig.ok(rig.api.delete("/sites/school/closed-days/2025-01-20"))
    assert expected_on_the_holiday() > 55
    assert rig.api.delete("/sites/school/closed-days/2025-01-20").status_code == 404
