"""Long jobs on every core, under one progress bar."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
Job = Callable[[Callable[[], object]], Result]
"""Picklable, and called with a function to call after each step."""

_steps_done: Any = None


def run_jobs(jobs: Sequence[Job[Result]], steps: int, label: str) -> list[Result]:
    """Results come in the jobs' order. Each job has one thread, so they do not depend on the number of cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(label, total=steps)
        shown = 0

        def advance(to: int) -> None:
            nonlocal shown
            if not console.is_terminal and to * 5 // steps > shown * 5 // steps:
                console.print(f"{label}: {to / steps:.0%}", highlight=False)
            shown = to
            progress.update(bar, completed=to)

        if min(cores, len(jobs)) <= 1:
            with threadpool_limits(1):
                return [job(lambda: advance(shown + 1)) for job in jobs]
        context = multiprocessing.get_context("spawn")
        done = context.Value("q", 0)
        with context.Pool(min(cores, len(jobs)), _start_worker, (done,)) as pool:
            results = pool.map_async(_work, jobs, chunksize=1)
            while not results.ready():
                results.wait(0.2)
                advance(done.value)
            return results.get()


def _start_worker(done: Any) -> None:
    global _steps_done
    _steps_done = done
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends the pool


def _work(job: Job[Result]) -> Result:
    def step() -> None:
        with _steps_done.get_lock():
            _steps_done.value += 1

    with threadpool_limits(1):
        return job(step)
