import socket
import threading

import pandas as pd
import pytest

from app.cli.server.jobs import JOBS
from app.services.jobs.worker import Worker
from tests.support.historian import PULLS, Historian, local, signal_entry, values
from tests.support.peers import LOOPBACK, web_server
from tests.support.processes import wait_until
from tests.support.rig import SCHOOL, ZONE, at, meter_entry


@pytest.fixture
def historian(rig):
    return Historian(rig)


def test_repeated_late_and_corrected_rows(rig, historian):
    historian.log(("main", "2024-01-01 00:00", 1), ("main", "2025-02-05 09:00", 2), ("main", "2025-02-05 11:00", 4))
    historian.configure()
    assert rig.get("/sources/historian")["state"] == "waiting"
    assert historian.pull()["changed"] == 3
    status = historian.pull()
    assert (status["state"], status["rows"], status["changed"]) == ("ok", 2, 0)
    historian.log(("main", "2025-02-05 10:00", 3), ("main", "2025-02-05 09:00", 9))
    assert historian.pull(minutes=1)["changed"] == 0  # not yet due
    assert historian.pull()["changed"] == 2
    expected = {"2024-01-01 00:00": 1, "2025-02-05 09:00": 9, "2025-02-05 10:00": 3, "2025-02-05 11:00": 4}
    assert values(rig) == local(expected)


def test_finer_rows_are_brought_onto_the_grid(rig, historian):
    historian.log(*(("main", f"2025-02-05 {9 + n // 4}:{n % 4 * 15:02}", n) for n in range(8)))
    historian.configure()
    historian.pull()
    assert values(rig) == local({"2025-02-05 09:00": 1.5, "2025-02-05 10:00": 5.5})


def test_a_source_that_is_down_backs_off_shows_why_and_catches_up(rig, historian):
    historian.log(("main", "2025-02-05 11:00", 1))
    historian.configure()
    success = historian.pull()["last_success_at"]
    historian.log(*(("main", f"2025-02-{day:02} 00:00", day) for day in range(6, 15)))
    away = historian.path.rename(rig.folder / "away.db")
    status, waits = historian.pull(), []
    for _ in range(9):
        waits.append((pd.Timestamp(status["next_attempt_at"]) - rig.now).total_seconds())
        assert historian.pull(seconds=waits[-1] - 1)["failures"] == status["failures"]
        status = historian.pull(seconds=1)
    assert waits == [5, 10, 20, 40, 80, 160, 320, 600, 600]
    assert (status["state"], status["last_success_at"]) == ("failing", success)
    assert "no SQLite file" in status["last_error"]

    away.rename(historian.path)
    status = historian.pull(days=10)
    assert (status["state"], status["failures"], len(values(rig))) == ("ok", 0, 10)


def test_bad_rows_are_counted_and_stay_on_show(rig, historian):
    bad = [("main", "2025-02-05 08:00", "???"), ("main", ["yesterday"], 1), ("main", "2025-03-01", 1)]
    historian.log(
        *bad, ("mian", "2025-02-05 08:00", 1), ("main", "2025-02-05 09:00", 1e20), ("main", "2025-02-05 10:00", 2)
    )
    historian.configure()
    status = historian.pull()
    assert len(status["rejected"]) == sum(status["rejected"].values()) == len(status["examples"]) == 5
    assert (status["rows"], status["unknown_series"]) == (6, ["mian"])
    assert values(rig) == local({"2025-02-05 10:00": 2})


def test_a_loggers_error_code_is_no_reading(rig, historian):
    historian.log(*(("main", f"2025-02-05 {hour}:00", -9999 if hour == 5 else 20 + hour) for hour in range(11)))
    historian.configure()
    assert historian.pull()["rejected"] == {"an error code in place of a value": 1}
    assert min(values(rig).values()) == 20


def test_a_meter_defined_later_gets_its_whole_history(rig, historian):
    historian.log(("gym", "2024-06-01 00:00", 7), ("main", "2025-02-05 11:00", 1))
    historian.configure()
    historian.pull()
    historian.pull()
    rig.ok(
        rig.api.post("/meters", json={"id": "gym", "site": "school", "kind": "power", "unit": "kW", "interval": "1h"})
    )
    assert historian.pull()["unknown_series"] == []
    assert values(rig, "/meters/gym/readings") == local({"2024-06-01 00:00": 7})


def test_another_database_is_read_from_its_beginning(rig, historian):
    historian.log(("main", "2025-02-05 11:00", 1))
    historian.configure()
    historian.pull()
    historian.path = rig.folder / "archive.db"
    historian.log(("main", "2023-01-01 00:00", 2))
    historian.configure(file="archive.db")
    historian.pull()
    assert len(values(rig)) == 2


def test_closed_dates_are_the_sites_days_and_do_not_move_the_cursor_ahead(rig, historian):
    historian.log(("closed", ["2025-06-19"], "true"))
    historian.configure(signal_entry("closed", "closed"))
    historian.pull()
    historian.log(("closed", ["2025-02-07"], 1))
    historian.pull()
    assert [(item["day"], item["share"]) for item in rig.items("/sites/school/closed-days")] == [
        ("2025-02-07", 1),
        ("2025-06-19", 1),
    ]


@pytest.mark.parametrize(
    "how",
    [
        {"query": "SELECT 'people' AS series, point AS zone, stamp AS time, value FROM trend WHERE stamp >= :since"},
        {"settings": 'series = { "101" = "people", "102" = "people" }'},
    ],
)
def test_zones_that_log_on_change_make_one_signal(rig, historian, how):
    historian.log(
        ("101", "2025-02-02 06:00", "unoccupied"), ("102", "2025-02-02 06:00", 0), ("101", "2025-02-05 07:00", 1)
    )
    historian.configure(signal_entry("people", "occupancy"), **how)
    historian.pull()
    historian.log(("101", "2025-02-05 11:00", 0), ("102", "2025-02-05 08:00", "occupied"))
    historian.pull()
    expected = {"2025-02-02 06:00": 0, "2025-02-05 07:00": 0.5, "2025-02-05 08:00": 1, "2025-02-05 11:00": 0.5}
    assert values(rig, "/signals/people/values") == local(expected)


def test_a_renamed_point_feeds_one_meter_but_two_that_disagree_do_not(rig, historian):
    rows = [("old", "2025-02-05 08:00", 1), ("old", "2025-02-05 09:00", 2), ("new", "2025-02-05 09:00", 5)]
    historian.log(*rows, ("new", "2025-02-05 10:00", 3))
    historian.configure(settings='series = { old = "main", new = "main" }')
    assert sum(historian.pull()["rejected"].values()) == 2
    assert values(rig) == local({"2025-02-05 08:00": 1, "2025-02-05 10:00": 3})


def web_entry(url, more=""):
    return f'[sources.web]\ntype = "http"\nurl = "{url}"\npoints = [{{ series = "main", value = "kw" }}]\n{more}\n'


@pytest.mark.parametrize("status", [200, 401])
def test_a_credential_that_the_source_repeats_is_never_shown(rig, caplog, status):
    with web_server(lambda path, query, headers: (status, {"kw": f"{headers['Authorization']} {query}"}, {})) as url:
        rig.configure(
            SCHOOL + meter_entry() + web_entry(f"{url}?token=hunter2", 'headers.Authorization = "Bearer hunter3"')
        )
        rig.work(PULLS, may_fail=True)
    shown = rig.api.get("/sources").text
    assert "***" in shown
    assert "hunter" not in shown + "".join(str(vars(record)) for record in caplog.records)


def test_a_source_that_hangs_holds_up_no_other(rig, historian):
    historian.log(("main", "2025-02-05 11:00", 1))
    with socket.create_server((LOOPBACK, 0)) as mute:
        historian.configure(web_entry(f"http://{LOOPBACK}:{mute.getsockname()[1]}", 'timeout = "2min"'))
        worker = Worker(rig.service, JOBS, ["connect"])
        thread = threading.Thread(target=worker.run)
        thread.start()
        try:
            with mute.accept()[0]:
                wait_until(lambda: rig.get("/sources/historian")["state"] == "ok")
                assert rig.get("/sources/web")["state"] == "waiting"
        finally:
            worker.stop()
            thread.join()


def test_pulling_everything_on_request_finds_an_old_correction(rig, historian):
    historian.log(("main", "2024-01-01 00:00", 1), ("main", "2025-02-05 11:00", 1))
    historian.configure()
    historian.pull()
    historian.log(("main", "2024-01-01 00:00", 5))
    assert historian.pull()["changed"] == 0
    rig.ok(rig.api.post("/sources/historian/pull", params={"everything": True}))
    assert historian.pull(seconds=1)["changed"] == 1
    assert values(rig)[at("2024-01-01")] == 5


def test_a_large_pull_that_reads_rows_again_stores_only_what_is_new_or_corrected(rig, historian):
    minutes = pd.date_range("2025-02-04 00:00", "2025-02-05 11:00", freq="1min")
    historian.log(*(("fine", time, 1.5) for time in minutes.delete(700)))
    historian.configure(meter_entry("fine", interval="1min"))
    assert historian.pull()["changed"] == len(minutes) - 1
    assert historian.pull()["changed"] == 0
    changes = {"2025-02-03 23:59": 2, minutes[700]: 1.5, minutes[900]: 3, "2025-02-05 11:01": 1.5}
    historian.log(*(("fine", time, value) for time, value in changes.items()))
    assert historian.pull()["changed"] == 4
    assert values(rig, "/meters/fine/readings") == local(dict.fromkeys(minutes, 1.5) | changes)


@pytest.mark.parametrize(("wrong", "right"), [("UTC", ZONE), (ZONE, "UTC")])
def test_a_corrected_zone_leaves_nothing_at_the_wrong_times(rig, historian, wrong, right):
    def pull_in(zone):
        signals = signal_entry("outside", "temperature") + signal_entry("people", "occupancy")
        historian.configure(signals, settings='series = { a = "people", b = "people" }', zone=zone)
        assert historian.pull()["state"] == "ok"

    logged = {f"2025-02-03 {hour:02}:00:00": hour for hour in (1, 2, 3, 6, 7, 8, 18)}
    historian.log(*((name, [time], value) for name in ("main", "outside", "a", "b") for time, value in logged.items()))
    pull_in(wrong)
    pushed = {pd.Timestamp("2025-02-03 18:00", tz=wrong): 99}
    rig.push("main", pd.Series(pushed))
    pull_in(right)
    expected = {pd.Timestamp(time, tz=right): value for time, value in logged.items()}
    assert values(rig) == expected | pushed
    assert values(rig, "/signals/outside/values") == values(rig, "/signals/people/values") == expected
    assert historian.pull()["changed"] == 0


def on_the_wall(first, hours):
    return {f"{time:%F %T}": 1.0 + at % 9 for at, time in enumerate(pd.date_range(first, periods=hours, freq="h"))}


def test_a_corrected_zone_leaves_and_counts_what_the_source_no_longer_has(rig, historian):
    """The source went over to local time on the 20th, and nobody noticed until it had purged the days before."""
    right, misread = on_the_wall("2025-01-10", 48), on_the_wall("2025-01-20", 48)
    historian.log(*(("main", [time], value) for time, value in (right | misread).items()))
    historian.configure(zone="UTC")
    historian.pull()
    rig.push("main", pd.Series(pushed := local({"2025-01-15 08:00": 99})))
    historian.purge("2025-01-20")
    historian.configure(zone=ZONE)
    status = historian.pull()
    in_utc = {pd.Timestamp(time, tz="UTC"): value for time, value in right.items()}
    assert values(rig) == in_utc | pushed | local(misread)
    assert list(status["rejected"].values()) == [49]
    rig.ok(rig.api.post("/sources/historian/pull", params={"everything": True}))
    assert historian.pull()["rejected"] == {}


def test_a_source_that_has_itself_gone_over_to_another_zone_keeps_its_past(rig, historian):
    before, after = on_the_wall("2025-01-20", 48), on_the_wall("2025-01-23", 48)
    for logged, zone in ((before, "UTC"), (after, ZONE)):
        historian.log(*(("main", [time], value) for time, value in logged.items()))
        historian.purge(min(logged))
        historian.configure(zone=zone)
        historian.pull()
    assert values(rig) == {pd.Timestamp(time, tz="UTC"): value for time, value in before.items()} | local(after)
