"""On the PYTHONPATH, this keeps a process's wall clock as many days off as the file in TEST_CLOCK_DAYS says."""

import os
import threading
import time
from pathlib import Path

import time_machine

FILE = Path(os.environ["TEST_CLOCK_DAYS"])
days = int(FILE.read_text())
clock = time_machine.travel(time.time() + days * 86_400).start()


def follow(days):
    while FILE.exists():
        before, days = days, int(FILE.read_text())
        clock.shift((days - before) * 86_400)
        time.sleep(0.1)


threading.Thread(target=follow, args=[days], daemon=True).start()
