"""Records what commit 6af7f1d stores of the sources in `feeds.py`. It runs only in a checkout of that commit:

    PYTHONPATH=. python make_feeds.py FOLDER

FOLDER gets a dump of the database, a backup, and the client id that the broker saw.
"""

import gzip
import os
import re
import runpy
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import pandas as pd
from app.db.backup import back_up
from app.db.embedded import EmbeddedPostgres
from app.db.engine import connect
from app.db.migrate import migrate
from feeds import HOURS, NOW, RAW, STATES, as_file, config, lay_out
from tests.rig import Rig
from tests.sources.peers import free_port, running, web_server

home_assistant = runpy.run_path(Path(__file__).parents[2] / "support/home_assistant_server.py")["home_assistant"]


def live(rig, address, port):
    # The factor changes for what lies within two days of the newest row at that time, or after it.
    for rig.now, factor in ((HOURS[72], 40), (NOW, 80)):
        lay_out(rig.folder, rig.now)
        rig.configure(config(address, port, factor))
        rig.work(["connect"])
    for meter in ("fed", "alone"):
        rig.ok(rig.api.post(f"/meters/{meter}/imports?filename={meter}.csv", content=as_file(HOURS[-48:-24])))
    rig.push("fed", pd.Series(RAW)[-48:])
    for meter in ("old", "older"):
        rig.ok(rig.api.post(f"/meters/{meter}/imports", content=as_file(time - timedelta(400) for time in HOURS)))
    for _ in range(2):
        rig.advance(minutes=20)
        rig.work(["judge"])


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, EmbeddedPostgres(Path(scratch), durable=False) as postgres:
        os.chdir(scratch)
        with connect(postgres.url).begin() as db:
            migrate(db)
        rig, port, log = Rig(postgres.url, Path(scratch)), free_port(), Path("broker.log")
        settings = f"listener {port} 127.0.0.1\nallow_anonymous true\nuser root\nlog_dest file {log.absolute()}\n"
        Path("broker.conf").write_text(settings)
        with (
            web_server(home_assistant(STATES, lambda: rig.now, "hunter2")) as address,
            running(["mosquitto", "-c", "broker.conf"], port),
        ):
            live(rig, address, port)
        (folder / "feeds-client-id.txt").write_text(re.findall(r"meterwatch\w+", log.read_text())[0])
        back_up(rig.engine, folder / "feeds-backup.zip")
        address = postgres.url.replace("+psycopg", "")
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--rows-per-insert=1000", address], text=True)
        rig.close()
    sql = "".join(line for line in dump.splitlines(keepends=True) if not line.startswith(("\\", "--")))
    (folder / "feeds.sql.gz").write_bytes(gzip.compress(sql.encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
