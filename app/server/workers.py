"""The worker processes that `serve` starts, and how any worker process runs."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.jobs.job import LANES
from app.jobs.worker import GRACE_SECONDS, Worker
from app.service import Service

RESTART_SECONDS = 2
# A worker trains one meter at a time on one core. More cores are used by more workers.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

log = logging.getLogger(__name__)


def default_worker_count() -> int:
    return min(os.cpu_count() or 1, 4)


def work(service: Service, supervised: bool) -> None:
    """Until SIGTERM. A supervised worker also ends when its standard input does, however its parent died."""
    has_addresses = supervised or service.settings.config is not None
    worker = Worker(service, [lane for lane in LANES if has_addresses or lane != "connect"])
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: worker.stop())

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        worker.stop()

    if supervised:
        threading.Thread(target=follow_parent, daemon=True).start()
    elif not has_addresses:
        log.info("without --config this worker trains and judges, and leaves pulling and sending to the others")
    worker.run()


class Workers:
    def __init__(self, service: Service, database_url: str, address: str, count: int) -> None:
        settings = service.settings
        self.environment = os.environ | ONE_THREAD | {"METERWATCH_DATABASE_URL": database_url}
        self.environment["METERWATCH_PUBLIC_URL"] = address  # for the links in notifications
        self.environment["METERWATCH_CONFIG"] = str(settings.config.absolute()) if settings.config else ""
        self.count = count
        self.processes: list[subprocess.Popen[bytes]] = []
        self.next_start = 0.0

    @contextmanager
    def running(self) -> Iterator["Workers"]:
        try:
            self.ensure_running()
            yield self
        finally:
            self._stop()

    def ensure_running(self) -> None:
        for process in [process for process in self.processes if process.poll() is not None]:
            log.warning("a worker ended; starting another", extra={"worker": process.pid, "code": process.returncode})
            self.processes.remove(process)
            process.communicate()
        if len(self.processes) < self.count and time.monotonic() >= self.next_start:
            # -P keeps a folder named `app` in the current directory from being imported in our place.
            command = [sys.executable, "-P", "-m", "app", "worker", "--supervised"]
            for _ in range(self.count - len(self.processes)):
                self.processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=self.environment))
            self.next_start = time.monotonic() + RESTART_SECONDS

    def _stop(self) -> None:
        for process in self.processes:
            process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS + 2
        for process in self.processes:
            try:
                process.communicate(timeout=max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
