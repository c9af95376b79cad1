import os
import time

import pandas as pd
import pytest

from app.core.errors import Invalid
from app.services.context.config import parse_config
from app.services.intake.imports.records import forget_old_imports
from app.services.intake.sources.moving import LEFT_BEHIND
from app.services.workflows.check import check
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


@pytest.mark.parametrize("days_later", [0, 91])
@pytest.mark.parametrize(
    ("wrong", "right", "shift"), [('timezone = "UTC"', "", 0), ('stamp = "start"', 'stamp = "end"', -1)]
)
def test_corrected_options_move_what_is_stored_also_of_files_that_have_gone(rig, wrong, right, shift, days_later):
    entry = SCHOOL + meter_entry() + FOLDER + 'meter = "main"\n'
    rig.configure(entry + wrong)
    for day in (10, 12, 14):
        drop(rig, f"{day}.csv", export(f"2025-01-{day}", 48), age=900 - day)
    pull(rig)
    (rig.folder / "drop/12.csv").unlink()
    rig.advance(days=days_later)
    with rig.engine.begin() as db:
        forget_old_imports(db, rig.now)
    rig.configure(entry + right)
    assert pull(rig)["rejected"] == {}
    assert readings(rig) == as_exported("2025-01-10", 144, shift)


def test_a_corrected_order_of_dates_puts_back_what_was_replaced_and_says_what_it_could_not_mend(rig):
    entry = SCHOOL + meter_entry() + FOLDER + 'meter = "main"\n'
    rig.configure(entry + "dayfirst = false")
    rig.push("main", pd.Series(pushed := {at("2024-03-11 08:00"): 99.0}))
    drop(rig, "gone.csv", export("2024-12-05", 2, "%d/%m/%Y %H:%M"), age=900)
    drop(rig, "here.csv", export("2024-11-03 06:00", 12, "%d/%m/%Y %H:%M"))
    pull(rig)
    (rig.folder / "drop/gone.csv").unlink()
    left = {time: value for time, value in readings(rig).items() if time.month == 5}
    rig.configure(entry + "dayfirst = true")
    assert [pull(rig)["rejected"] for _ in range(2)] == [{LEFT_BEHIND: 2}] * 2
    assert readings(rig) == as_exported("2024-11-03 06:00", 12) | pushed | left


def test_a_corrected_zone_moves_the_rows_that_a_url_has_dropped_and_a_typo_loses_none(rig):
    content = {}
    with web_server(lambda *_: (200, content["body"].encode(), {})) as address:
        entry = f'{SCHOOL}{meter_entry()}[sources.portal]\ntype = "url"\nurl = "{address}/a.csv"\nmeter = "main"\n'
        rig.configure(entry + 'timezone = "UTC"')
        for day in (10, 11, 12, 13):
            content["body"] = export(f"2025-01-{day}", 48)
            pull(rig)
            rig.advance(days=40)
            with rig.engine.begin() as db:
                forget_old_imports(db, rig.now)
        misplaced = readings(rig)
        rig.configure(entry + 'time_column = "typo"')
        assert pull(rig)["rejected"] and readings(rig) == misplaced
        content["body"] = export("2025-01-14", 48)
        rig.configure(entry)
        pull(rig)
    assert readings(rig) == as_exported("2025-01-10", 144)


def test_an_option_that_moves_nothing_leaves_the_imports_as_they_are(rig):
    entry = SCHOOL + meter_entry() + FOLDER + 'meter = "main"\n'
    drop(rig, "a.csv", export("2025-01-10", 24))
    for option in ("", "replace = true"):
        rig.configure(entry + option)
        pull(rig)
    assert [rig.ok(rig.api.post(f"/imports/{one['id']}/undo"))["removed"] for one in rig.items("/imports")] == [0, 24]
