"""What 0.1.0 did not record about its sources and imports costs no data. `releases/make_feeds.py` says what it read."""

import gzip
import json
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from app.connectors.sources.protocols import mqtt
from app.services.intake.sources.pull import pull
from app.store.backup import restore
from app.store.engine import connect
from app.store.migrate import migrate
from tests.store.releases.feeds import HOURS, NOW, RAW, STATES, config, lay_out
from tests.support.home_assistant_server import home_assistant
from tests.support.mqtt_broker import Broker
from tests.support.peers import web_server
from tests.support.rig import Rig

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).parent / "releases/0015"
CLIENT_ID = (RELEASE / "feeds-client-id.txt").read_text()


@contextmanager
def opened(url, folder, restored=False):
    engine = connect(url)
    if restored:
        restore(engine, RELEASE / "feeds-backup.zip")
    else:
        with engine.begin() as db:
            db.connection.driver_connection.execute(gzip.decompress((RELEASE / "feeds.sql.gz").read_bytes()))
        engine.dispose()  # the dump empties its session's search path
        with engine.begin() as db:
            migrate(db)
    engine.dispose()
    with closing(Rig(url, folder)) as rig:
        rig.now = NOW + timedelta(hours=1)
        yield rig


def stored(rig, meter):
    items = rig.items(f"/meters/{meter}/readings", **{"from": "2023-01-01", "to": "2026-01-01"})
    return {pd.Timestamp(item["time"]): item["value"] for item in items if item["value"] is not None}


def pull_from(rig, *names):
    for name in names:
        pull(rig.service, name, rig.service.config.sources[name])


@pytest.fixture
def upgraded(new_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path)
    with opened(new_database("template0"), tmp_path) as rig:
        yield rig


def test_sources_are_mended_as_they_are_first_pulled(upgraded):
    rig = upgraded
    with_both_factors = {time: value * (40 if time <= HOURS[23] else 80) for time, value in RAW.items()}
    assert stored(rig, "ct") == with_both_factors and stored(rig, "sensor")[HOURS[30]] == 70
    assert max(stored(rig, "total").values()) > 12
    with web_server(home_assistant(STATES, lambda: rig.now, "hunter2")) as address:
        rig.configure(config(address, 1, zone="Europe/Berlin").replace('"drop"', '"drop"\nreplace = true'))
        pull_from(rig, "ct", "zoned", "drop", "home")
    in_berlin = {time - timedelta(hours=1): value for time, value in RAW.items()}
    assert stored(rig, "zoned") == in_berlin
    assert stored(rig, "filed") == dict(list(in_berlin.items())[:48])
    measured = [40, 43, 41, 60, 60, 67] + [None] * 54 + [10] * 4 + [11] + [10] * 52 + [20] * 4
    expected = {time: pytest.approx(value) for time, value in zip([*HOURS, NOW], measured, strict=True) if value}
    assert stored(rig, "sensor") == expected
    assert list(stored(rig, "total").values()) == pytest.approx([10] * 118 + [5, 0])  # and then it rests
    air = rig.frame("/signals/air/values", **{"from": "2025-01-01"})["value"]
    assert air[HOURS[5] : HOURS[60]].fillna(-1).tolist() == [4, -1, 6]

    rig.ok(rig.api.post("/sources/ct/pull?everything=true"))
    pull_from(rig, "ct")
    assert stored(rig, "ct") == with_both_factors
    rig.ok(rig.api.post("/meters/ct/corrections", json={"factor": 10}))
    assert stored(rig, "ct") == {time: value * 10 for time, value in RAW.items()}


def test_values_that_did_not_come_from_home_assistant_stay(upgraded):
    upgraded.push("sensor", pd.Series(pushed := dict.fromkeys(HOURS[20:30], 33.0)))
    with web_server(home_assistant(STATES, lambda: upgraded.now, "hunter2")) as address:
        upgraded.configure(config(address, 1))
        pull_from(upgraded, "home")
    assert pushed.items() <= stored(upgraded, "sensor").items()


def test_a_query_that_is_corrected_with_the_upgrade_is_not_taken_for_an_earlier_factor(upgraded):
    upgraded.configure(config("http://127.0.0.1:1", 1).replace("value AS zoned", "value / 1000 AS zoned"))
    pull_from(upgraded, "zoned")
    assert stored(upgraded, "zoned") == {time: pytest.approx(value / 1000) for time, value in RAW.items()}


def test_its_imports_can_be_undone(upgraded):
    ids = {one["filename"]: one["id"] for one in upgraded.items("/imports")}
    for name in ("fed.csv", "alone.csv"):
        assert upgraded.ok(upgraded.api.post(f"/imports/{ids[name]}/undo"))["removed"] == 24


def test_an_old_export_is_no_longer_silent(upgraded):
    def flagged():
        return {meter["id"] for meter in upgraded.items("/meters", flagged=True)}

    assert {"old", "older"} <= flagged()
    upgraded.configure(config("http://127.0.0.1:1", 1))
    upgraded.work(["judge"])
    assert not {"old", "older"} & flagged() and upgraded.get("/meters/old")["only_history"]
    assert upgraded.items("/incidents", meter="old") == []


@pytest.mark.parametrize("restored", [False, True])
def test_the_messages_kept_for_it_go_to_the_upgraded_installation_and_not_to_a_copy(
    new_database, tmp_path, monkeypatch, restored
):
    monkeypatch.setattr(mqtt, "BATCH_SECONDS", 0.1)
    broker = Broker(tmp_path)
    with broker.up(), opened(new_database("template0"), tmp_path, restored) as rig:
        point = {"topic": "meters/sent", "value": "kw", "time": "at"}
        with closing(broker.source(point, client_id=CLIENT_ID).fetch(None, NOW)) as subscription:
            next(subscription)
        broker.publish(("meters/sent", json.dumps({"kw": 7, "at": NOW.isoformat()})))
        rig.configure(config("http://127.0.0.1:1", broker.port))
        pull_from(rig, "broker")
        assert stored(rig, "sent") == ({} if restored else {NOW: 7})
        assert (CLIENT_ID in str(rig.get("/sources/broker")["examples"])) == restored
