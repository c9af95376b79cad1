"""Sources without history, as the service runs them."""

import threading
from contextlib import closing, contextmanager

import pandas as pd
import pytest

from app.cli.server.jobs import JOBS
from app.connectors.sources.protocols import mqtt
from app.core.clock import system_clock
from app.core.errors import Invalid
from app.services.context.config import parse_config
from app.services.jobs.worker import Worker
from app.store.backup import back_up, restore
from app.store.engine import connect
from tests.support.modbus_meter import meter
from tests.support.mqtt_broker import Broker
from tests.support.peers import LOOPBACK, free_port, in_background
from tests.support.processes import wait_until
from tests.support.rig import SCHOOL, Rig, at, meter_entry

PULLS = ("connect",)


def modbus_entry(port):
    point = '{ series = "main", address = 0, format = "uint16" }'
    where = f'host = "{LOOPBACK}"\nport = {port}\nunit_id = 7'
    return f'[sources.panel]\ntype = "modbus"\n{where}\nevery = "15min"\npoints = [{point}]'


def test_a_counter_is_sampled_on_the_beat_and_soon_tried_again_when_it_is_away(rig):
    port, rig.now = free_port(), at("2025-02-05 11:53")
    rig.configure(SCHOOL + meter_entry(interval="15min", kind="counter", unit="kWh") + modbus_entry(port))
    for minute, total in (("11:53:00", 96), ("12:00:01", 100), ("12:15:02", 110), ("12:30:01", 125)):
        rig.now = at(f"2025-02-05 {minute}")
        with in_background(meter(port, [total])):
            assert ("pull", "panel") in rig.work(PULLS)
            rig.advance(minutes=5)
            assert ("pull", "panel") not in rig.work(PULLS)
    used = rig.frame("/meters/main/readings")["value"]
    assert list(used[at("2025-02-05 12:00") :]) == pytest.approx([10, 15], abs=0.1)

    for _ in range(8):
        rig.advance(minutes=15)
        rig.work(PULLS, may_fail=True)
    status = rig.get("/sources/panel")
    assert (status["failures"], (pd.Timestamp(status["next_attempt_at"]) - rig.now).total_seconds()) == (8, 30)


def test_sampling_an_amount_more_often_than_its_interval_is_refused():
    with pytest.raises(Invalid, match='kind = "counter"'):
        parse_config(SCHOOL + meter_entry(kind="energy", unit="kWh") + modbus_entry(502))


@contextmanager
def workers(service, count):
    started = [Worker(service, JOBS, ["connect", "judge"]) for _ in range(count)]
    threads = [threading.Thread(target=worker.run) for worker in started]
    for thread in threads:
        thread.start()
    try:
        yield started
    finally:
        for worker in started:
            worker.stop()
        for thread in threads:
            thread.join()


def is_listening(worker):
    return any(job == "pull broker" for job, _ in list(worker.deadlines.values()))


def test_three_workers_make_one_subscriber_that_shows_as_well_and_ends_when_they_stop(rig):
    broker, rig.service.now = Broker(rig.folder), system_clock
    rig.configure(
        f'{SCHOOL}[signals.people]\nsite = "school"\nrole = "occupancy"\n[sources.broker]\ntype = "mqtt"\n'
        f'host = "{LOOPBACK}"\nport = {broker.port}\nusername = "me"\npassword = "hunter2"\n'
        'points = [{ topic = "rooms/+", series = "people" }]'
    )
    with broker.up(), workers(rig.service, 3) as running:
        wait_until(lambda: rig.get("/sources/broker")["state"] == "ok")
        broker.publish(("rooms/101", "occupied"), ("rooms/101", "occupied"), ("rooms/102", "unoccupied"))
        wait_until(lambda: [item["value"] for item in rig.items("/signals/people/values")][-1:] == [0.5])
        assert sum(is_listening(worker) for worker in running) == 1
    assert not any(is_listening(worker) for worker in running)  # it was not cut off by the grace period
    assert rig.get("/sources/broker")["last_error"] is None


@pytest.mark.slow
def test_a_restored_copy_takes_no_message_from_the_original_and_a_new_point_loses_none(rig, new_database, monkeypatch):
    monkeypatch.setattr(mqtt, "BATCH_SECONDS", 0.1)
    broker = Broker(rig.folder)

    def listen(installation, *meters):
        points = ", ".join(f'{{ topic = "{id}", series = "{id}", value = "kw", time = "at" }}' for id in meters)
        installation.configure(
            f'{SCHOOL}{meter_entry()}{meter_entry("gym")}[sources.broker]\ntype = "mqtt"\nhost = "{LOOPBACK}"\n'
            f'port = {broker.port}\nusername = "me"\npassword = "hunter2"\nlisten = "1s"\npoints = [{points}]'
        )
        installation.work(PULLS)
        return [item["value"] for item in installation.items("/meters/main/readings")]

    with broker.up():
        listen(rig, "main")
        back_up(rig.engine, rig.folder / "backup.zip")
        restore(engine := connect(url := new_database("template0")), rig.folder / "backup.zip")
        engine.dispose()
        broker.publish(("main", '{"kw": 7, "at": "2025-02-05T16:00Z"}'))
        with closing(Rig(url, rig.folder)) as copy:
            assert listen(copy, "main") == []
            assert "set client_id" in copy.get("/sources/broker")["examples"][0]
        assert listen(rig, "main", "gym") == [7]
