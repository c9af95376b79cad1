"""A database and a backup that the last release made open whole. `releases/make.py` says what is in them."""

import gzip
import json
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from app.services.series.unjudged import unjudged_since
from app.store.backup import restore
from app.store.engine import connect
from app.store.migrate import migrate
from tests.support.judged_school import alerts
from tests.support.rig import Rig

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).parent / "releases/0015"
ANSWERS = json.loads(gzip.decompress((RELEASE / "answers.json.gz").read_bytes()))


def upgrade_in_place(engine):
    with engine.begin() as db:
        db.connection.driver_connection.execute(gzip.decompress((RELEASE / "database.sql.gz").read_bytes()))
    engine.dispose()  # the dump empties its session's search path
    with engine.begin() as db:
        migrate(db)


def restore_backup(engine):
    assert restore(engine, RELEASE / "backup.zip") == []


def as_far_as(old, new):
    """The new answer without the fields that it has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_far_as(*pair) for pair in zip(old, new, strict=True)]
    return new


def histories(rig):
    events = {id: rig.get(f"/incidents/{id}")["history"] for id in ANSWERS["histories"]}
    return {id: [[event["action"], event["text"]] for event in history] for id, history in events.items()}


@pytest.mark.parametrize("open_it", [upgrade_in_place, restore_backup])
def test_everything_is_there_and_pending_work_is_done(open_it, new_database, tmp_path):
    url = new_database("template0")
    open_it(engine := connect(url))
    engine.dispose()
    with closing(Rig(url, tmp_path)) as rig:
        rig.now = datetime.fromisoformat(ANSWERS["now"])
        for path, old in ANSWERS["lists"].items():
            new = rig.items(path)
            if path == "/jobs":  # an upgrade may ask for more
                new = [job for job in new if job["id"] in {each["id"] for each in old}]
            assert old and as_far_as(old, new) == old, path
        assert histories(rig) == ANSWERS["histories"]
        assert rig.client(ANSWERS["token"]).get("/meters").is_success

        sent = len(alerts(rig))
        rig.configure(ANSWERS["config"])
        pending = {(job["name"], job["key"]) for job in ANSWERS["lists"]["/jobs"]}
        with rig.engine.connect() as db:
            assert unjudged_since(db, ["hut", "pool"]) == {"pool": datetime.fromisoformat("2025-02-06T11:00Z")}
        assert {("judge", "pool"), ("forecast", "main")} <= pending <= set(rig.work())
        assert rig.items("/meters/main/runs")[0] != ANSWERS["lists"]["/meters/main/runs"][0]
        assert len(alerts(rig)) == sent
        for id, history in histories(rig).items():
            assert history[: len(ANSWERS["histories"][id])] == ANSWERS["histories"][id]
        assert "pool" in [meter["id"] for meter in rig.items("/meters", flagged=True)]
