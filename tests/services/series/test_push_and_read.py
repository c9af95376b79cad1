import io

import pandas as pd
import pytest

from tests.support.rig import SCHOOL, at, meter_entry, school_load

READINGS = "/meters/main/readings"
LOAD = school_load("2025-02-03", "2025-02-05")


@pytest.fixture(autouse=True)
def main(rig):
    rig.configure(SCHOOL + meter_entry())


def test_repeated_late_and_corrected_rows_are_safe(rig):
    assert rig.push("main", LOAD[24:])["changed"] == 24
    assert rig.push("main", LOAD[::-1]) == {"received": 48, "changed": 24, "skipped": 0, "set_aside": []}
    assert rig.push("main", pd.concat([LOAD[:1] + 1, LOAD[:1] + 2]))["changed"] == 1
    assert list(rig.frame(READINGS).value) == [LOAD.iloc[0] + 2, *LOAD[1:]]
    assert rig.items(READINGS)[0]["flagged"] is None


def test_finer_data_pushed_one_value_at_a_time_is_brought_onto_the_grid(rig):
    quarters = pd.Series([10.0, 20, 30, 40, 5, 5, 5, 5], pd.date_range(at("2025-02-04"), periods=8, freq="15min"))
    for index in range(8):
        rig.push("main", quarters[index : index + 1])
    assert list(rig.frame(READINGS).value) == [25, 5]


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ('{"time": "2025-02-04T10:00:00", "value": 1}', "items.1.time: needs an offset"),
        ('{"time": "2025-02-07T10:00:00Z", "value": 1}', "items.1.time: 2025-02-07T10:00:00+00:00 is in the future"),
        ('{"time": "0001-01-01T00:00:00+05:00", "value": 1}', "items.1.time: must lie in the years"),
        ('{"time": "2025-02-04T10:00:00Z", "value": NaN}', "items.1.value: "),
        ('{"time": "2025-02-04T10:00:00Z", "value": 1e999}', "items.1.value: "),
        ('{"time": "2025-02-04T10:00:00Z"}', "items.1.value: is required"),
        ('{"time": ', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_one_bad_item_is_named_and_nothing_is_stored(rig, item, words):
    body = f'{{"items": [{{"time": "2025-02-04T09:00:00Z", "value": 1}}, {item}]}}'
    reply = rig.api.post(READINGS, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422 and words in reply.json()["detail"]
    assert rig.items(READINGS) == []


def test_pages_and_csv_hold_the_same_rows(rig):
    rig.push("main", LOAD)
    assert rig.items(READINGS, limit=7) == rig.items(READINGS)
    table = pd.read_csv(io.StringIO(rig.api.get(f"{READINGS}?limit=7", headers={"Accept": "text/csv"}).text))
    assert list(table.value) == list(LOAD) and list(table)[:6] == [
        "time",
        "value",
        "expected",
        "lower",
        "upper",
        "flagged",
    ]


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("from=2025-02-04", 24),
        ("from=2025-02-04T06:00:00+01:00", 24),
        ("to=2025-02-03T02:00", 2),
        ("from=0001-01-01", 48),
    ],
)
def test_spans_as_people_type_them(rig, query, count):
    rig.push("main", LOAD)
    assert len(rig.api.get(f"{READINGS}?{query}").json()["items"]) == count


def test_a_poller_gets_304_until_something_changes(rig):
    rig.push("main", LOAD[:24])
    seen = {"If-None-Match": f"W/{rig.api.get(READINGS).headers['etag']}"}
    unchanged = rig.api.get(READINGS, headers=seen)
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    rig.push("main", LOAD[24:])
    assert rig.api.get(READINGS, headers=seen).status_code == 200
