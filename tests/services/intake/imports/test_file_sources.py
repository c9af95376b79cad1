import os
import time

import pandas as pd
import pytest

from app.core.errors import Invalid
from app.services.context.config import parse_config
from app.services.intake.imports.records import forget_old_imports
from app.services.workflows.check import check
from tests.support.historian import local
from tests.support.peers import web_server
from tests.support.rig import SCHOOL, at, meter_entry

FOLDER = '[sources.drop]\ntype = "folder"\npath = "drop"\n'


def drop(rig, name, text, age=60):
    path = rig.folder / "drop" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - age,) * 2)


def pull(rig, **options):
    rig.advance(hours=1)
    rig.work(lanes=("connect",), **options)
    return rig.items("/sources")[0]


def stored(rig, meter="main"):
    return [item["value"] for item in rig.items(f"/meters/{meter}/readings", **{"from": "2025-01-01"})]


def test_a_folder_imports_each_file_once_oldest_first_and_again_when_it_changes(rig):
    rig.configure(SCHOOL + meter_entry() + FOLDER + 'meter = "main"\ndayfirst = true')
    drop(rig, "z.csv", "time,W\n03/02/2025 08:00,1000\n03/02/2025 09:00,2000\n", age=600)
    drop(rig, "a.CSV", "time,kW\n03/02/2025 09:00,5\n")
    for name, age in (("b.csv.part", 60), ("~$b.xlsx", 60), ("photo.jpg", 60), ("growing.csv", 0)):
        drop(rig, name, "time,kW\n03/02/2025 10:00,99\n", age)
    (rig.folder / "drop" / "link.csv").symlink_to(rig.folder / "drop" / "photo.jpg")
    assert (pull(rig)["changed"], stored(rig)) == (3, [1, 5])
    assert rig.get("/meters/main")["source"] == "drop"
    (rig.folder / "drop" / "growing.csv").unlink()
    assert pull(rig)["rows"] == 0
    drop(rig, "a.CSV", "time,kW\n03/02/2025 09:00,5\n03/02/2025 10:00,6\n", age=30)
    assert (pull(rig)["changed"], stored(rig)) == (1, [1, 5, 6])
    assert [one["filename"] for one in rig.items("/imports")] == ["a.CSV", "a.CSV", "z.csv"]


def test_a_refused_file_holds_up_no_other_and_is_tried_again_with_new_options(rig):
    entry = SCHOOL + meter_entry() + FOLDER + 'meter = "main"\n'
    rig.configure(entry)
    drop(rig, "doubtful.csv", "time,kW\n03/02/2025 08:00,1\n", age=600)
    drop(rig, "plain.csv", "time,kW\n2025-02-03 09:00,2\n")
    for _ in range(2):
        assert "doubtful.csv: 03/02/2025 on line 2" in pull(rig)["examples"][0]
    assert (stored(rig), len(rig.items("/imports"))) == ([2], 2)
    rig.configure(entry + "dayfirst = true")
    pull(rig)
    assert stored(rig) == [1, 2]


def test_files_accepted_late_keep_their_place_among_newer_ones(rig):
    source = FOLDER + 'site = "school"\nseries = { Hall = "pool" }\n'
    rig.configure(SCHOOL + meter_entry() + meter_entry("pool", kind="energy", unit="m3") + source)
    rows = "time,main (kW),Hall (kW)\n"
    drop(rig, "old.csv", rows + "".join(f"2025-02-03 {hour}:00,1,1\n" for hour in (10, 11, 12, 13)), age=900)
    drop(rig, "later.csv", rows + "2025-02-03 11:00,2,2\n2025-02-03 12:00,2,2\n", age=600)
    drop(rig, "newest.csv", "time,main (kW)\n2025-02-03 12:00,3\n")
    rig.advance(days=1)
    pull(rig)
    assert stored(rig) == [3]
    rig.configure(SCHOOL + meter_entry() + meter_entry("pool") + source)
    pull(rig)
    assert (stored(rig), stored(rig, "pool")) == ([1, 2, 3, 1], [1, 2, 2, 1])


def test_a_meter_defined_later_gets_its_column_and_an_undone_file_stays_undone(rig):
    source = FOLDER + 'site = "school"\nseries = { "Sports Hall" = "main" }\n'
    rig.configure(SCHOOL + meter_entry() + source)
    drop(rig, "all.csv", "time,Sports Hall,Pool\n2025-02-03 08:00,1,2\n")
    pull(rig)
    rig.ok(rig.api.post("/meters/main/readings", json={"items": [{"time": "2025-02-03T13:00Z", "value": 7}]}))
    rig.configure(SCHOOL + meter_entry() + meter_entry("pool") + source)
    pull(rig)
    assert (stored(rig), stored(rig, "pool")) == ([7], [2])
    rig.ok(rig.api.post(f"/imports/{rig.items('/imports')[0]['id']}/undo"))
    pull(rig)
    assert stored(rig, "pool") == []


def test_a_folder_that_goes_away_and_comes_back(rig):
    rig.configure(SCHOOL + meter_entry() + FOLDER + 'meter = "main"')
    assert "cannot read the folder" in pull(rig, may_fail=True)["last_error"]
    drop(rig, "a.csv", "time,kW\n2025-02-03 08:00,1\n")
    assert (pull(rig)["state"], stored(rig)) == ("ok", [1])


def test_a_file_at_a_url_is_imported_when_its_content_changes(rig):
    content = {"body": b"time,kW\n2025-02-03 08:00,1\n", "status": 200}
    with web_server(lambda *_: (content["status"], content["body"], {})) as address:
        entry = f'[sources.portal]\ntype = "url"\nurl = "{address}/private-link.csv"\nmeter = "main"\n'
        rig.configure(SCHOOL + meter_entry() + entry)
        assert [pull(rig)["changed"] for _ in range(2)] == [1, 0]
        content["status"] = 503
        assert "503" in pull(rig, may_fail=True)["last_error"]
        content.update(status=200, body=content["body"] + b"2025-02-03 09:00,2\n")
        assert (pull(rig)["state"], stored(rig)) == ("ok", [1, 2])
    assert len(rig.items("/imports")) == 2
    assert "private-link" not in str(rig.items("/imports"))


def test_check_shows_the_newest_file_as_it_would_be_stored(rig):
    drop(rig, "a.csv", "time,W\n2025-02-03 08:00,1500\n")
    said, config = [], SCHOOL + meter_entry(more="factor = 2") + FOLDER + 'meter = "main"'
    assert check(parse_config(config, rig.folder), [], rig.now, said.append)
    assert "2025-02-03 08:00 EST  3" in "\n".join(said)


@pytest.mark.parametrize("keys", ["", 'meter = "a"\nsite = "b"', 'site = "b"\ncolumn = "c"'])
def test_an_entry_says_where_its_files_go(keys):
    with pytest.raises(Invalid, match="`meter`"):
        parse_config(FOLDER + keys)


def export(first, hours, written="%Y-%m-%d %H:%M"):
    """Each value tells its day and hour."""
    times = pd.date_range(first, periods=hours, freq="h")
    return "time,kW\n" + "".join(f"{time:{written}},{100 + time.day + time.hour / 100}\n" for time in times)


def as_exported(first, hours, shift=0):
    times = pd.date_range(first, periods=hours, freq="h")
    return {at(time + pd.Timedelta(hours=shift)): pytest.approx(100 + time.day + time.hour / 100) for time in times}


def readings(rig):
    return rig.frame("/meters/main/readings", **{"from": "2024-01-01"})["value"].dropna().to_dict()


MAIN = SCHOOL + meter_entry() + FOLDER + 'meter = "main"\n'
REPLACE = "\nreplace = true"


@pytest.mark.parametrize("option", ['timezone = "UTC"', 'unit = "W"', 'stamp = "end"\nreplace = false'])
def test_a_new_option_leaves_what_earlier_files_stored(rig, option):
    rig.configure(MAIN)
    for day in (10, 11):
        drop(rig, f"{day}.csv", export(f"2025-01-{day}", 24), age=900 - day)
    pull(rig)
    (rig.folder / "drop/10.csv").unlink()
    rig.configure(MAIN + option)
    pull(rig)
    rig.configure(MAIN + option + "\n" + meter_entry("gym"))  # has refused files tried again
    status = pull(rig)
    assert readings(rig) == as_exported("2025-01-10", 48)
    assert "11.csv" in status["examples"][0] and "replace = true" in status["examples"][0]
    (rig.folder / "drop/11.csv").unlink()
    assert pull(rig)["rejected"] == {}


@pytest.mark.parametrize("days_later", [0, 91])
@pytest.mark.parametrize(
    ("wrong", "right", "shift"), [('timezone = "UTC"', "", 0), ('stamp = "start"', 'stamp = "end"', -1)]
)
def test_with_replace_corrected_options_leave_nothing_at_the_wrong_times(rig, wrong, right, shift, days_later):
    rig.configure(MAIN + wrong)
    for name, day, hours in (("a", 10, 48), ("b", 12, 24), ("b", 12, 48)):
        drop(rig, f"{name}.csv", export(f"2025-01-{day}", hours), age=900 - day)
        pull(rig)
    rig.advance(days=days_later)
    with rig.engine.begin() as db:
        forget_old_imports(db, rig.now)
    for options in (right, right + REPLACE, right):
        rig.configure(MAIN + options)
        status = pull(rig)
    assert status["rejected"] == {}
    assert readings(rig) == as_exported("2025-01-10", 96, shift)


def test_a_corrected_order_of_dates_puts_back_what_was_replaced_and_says_what_it_could_not_mend(rig):
    rig.configure(MAIN + "dayfirst = false")
    rig.push("main", pd.Series(pushed := local({"2024-03-11 08:00": 99.0, "2024-03-11 09:00": 103.09})))
    drop(rig, "gone.csv", export("2024-12-05", 2, "%d/%m/%Y %H:%M"), age=900)
    drop(rig, "here.csv", export("2024-11-03 06:00", 12, "%d/%m/%Y %H:%M"))
    pull(rig)
    rig.push("main", pd.Series(again := local({"2024-03-11 10:00": 103.1})))
    (rig.folder / "drop/gone.csv").unlink()
    left = {time: value for time, value in readings(rig).items() if time.month == 5}
    rig.configure(MAIN + "dayfirst = true" + REPLACE)
    counts = [list(pull(rig)["rejected"].values()) for _ in range(2)]
    assert readings(rig) == as_exported("2024-11-03 06:00", 12) | pushed | again | left
    assert counts == [[1], [1]]


def test_a_corrected_zone_moves_no_value_that_was_pushed_between_the_rows_of_a_file_that_has_gone(rig):
    rig.configure(MAIN + 'timezone = "UTC"')
    drop(rig, "gone.csv", export("2025-01-10", 6) + export("2025-01-12", 6).partition("\n")[2], age=900)
    drop(rig, "here.csv", export("2025-01-20", 48))
    pull(rig)
    rig.push("main", pd.Series(pushed := local({"2025-01-11 08:00": 99.0})))
    (rig.folder / "drop/gone.csv").unlink()
    rig.configure(MAIN + REPLACE)
    pull(rig)
    assert [time for time, value in readings(rig).items() if value == 99] == list(pushed)


def test_a_corrected_zone_keeps_the_rows_that_a_url_has_dropped_and_a_typo_loses_none(rig):
    content = {}
    with web_server(lambda *_: (200, content["body"].encode(), {})) as address:
        entry = f'{SCHOOL}{meter_entry()}[sources.portal]\ntype = "url"\nurl = "{address}/a.csv"\nmeter = "main"\n'
        rig.configure(entry + 'timezone = "UTC"')
        for day in (10, 11):
            content["body"] = export(f"2025-01-{day}", 48)
            pull(rig)
        misplaced = readings(rig)
        rig.configure(entry + 'time_column = "typo"' + REPLACE)
        assert pull(rig)["rejected"] and readings(rig) == misplaced
        rig.configure(entry + REPLACE)
        assert list(pull(rig)["rejected"].values()) == [1]
    assert readings(rig) == as_exported("2025-01-10", 24, -5) | as_exported("2025-01-11", 48)


def test_a_crash_after_taking_back_loses_nothing(rig, monkeypatch):
    rig.configure(MAIN + 'timezone = "UTC"')
    drop(rig, "a.csv", export("2025-01-10", 48))
    pull(rig)
    with monkeypatch.context() as patch:
        patch.setattr("app.services.intake.sources.pull.import_found_file", lambda *_: 1 / 0)
        rig.configure(MAIN + REPLACE)
        assert pull(rig, may_fail=True)["state"] == "failing"
    pull(rig)
    assert readings(rig) == as_exported("2025-01-10", 48)


def test_another_meter_gets_the_files_and_the_first_keeps_its_readings(rig):
    rig.configure(MAIN)
    drop(rig, "a.csv", export("2025-01-10", 48))
    pull(rig)
    rig.configure(SCHOOL + meter_entry() + meter_entry("gym") + FOLDER + 'meter = "gym"\ntimezone = "UTC"')
    assert pull(rig)["changed"] == 48
    assert readings(rig) == as_exported("2025-01-10", 48)


def test_an_option_that_moves_nothing_leaves_the_imports_as_they_are(rig):
    entry = SCHOOL + meter_entry() + FOLDER + 'meter = "main"\n'
    drop(rig, "a.csv", export("2025-01-10", 24))
    for option in ("", "replace = true"):
        rig.configure(entry + option)
        pull(rig)
    assert [rig.ok(rig.api.post(f"/imports/{one['id']}/undo"))["removed"] for one in rig.items("/imports")] == [0, 24]


@pytest.mark.parametrize(("kind", "interval"), [("counter", "1h"), ("energy", "1d")])
def test_a_mended_register_is_as_if_it_had_been_read_rightly_across_a_clock_change(rig, kind, interval):
    times = pd.date_range(at("2024-10-30"), periods=8 * 24, freq="h").tz_convert("UTC")
    rows = [f"{time:%F %H:%M},{1000 + 10 * n + n % 7}\n" for n, time in enumerate(times)]
    for name, part, age in (("a.csv", rows[:70], 900), ("b.csv", rows[70:], 600)):
        drop(rig, name, "time,kWh\n" + "".join(part), age)
    meters = "".join(meter_entry(id, interval, kind, "kWh") for id in ("main", "twin"))
    right = 'kind = "counter"\ntimezone = "UTC"'
    entry = f'{SCHOOL}{meters}{FOLDER.replace("sources.drop", "sources.twin")}meter = "twin"\n{right}\n{FOLDER}'
    found = []
    for options in (right.replace("UTC", "Asia/Tokyo"), right + REPLACE):
        rig.configure(f'{entry}meter = "main"\n{options}')
        pull(rig)
        found.append([rig.items(f"/meters/{id}/readings", **{"from": "2024-01-01"}) for id in ("main", "twin")])
    assert [main == twin for main, twin in found] == [False, True]
