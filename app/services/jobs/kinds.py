"""Which jobs there are, the lane that each runs in, and the events that wake it.

This is all that is needed to ask for work, so a use case can wake a job of a package above its own. What each job
does is in its feature, and `app/cli/server/jobs.py` lists those.
"""

from dataclasses import dataclass
from typing import Literal

Lane = Literal["train", "judge", "ask", "connect"]


# Jobs at once in one worker. Each lane has its own threads, so retraining never delays judging or a person's
# question, and a source that hangs delays nothing. Only a worker with the configuration file can `connect`.
LANES: dict[Lane, int] = {"train": 1, "judge": 1, "ask": 1, "connect": 32}


Event = Literal[
    "unjudged",  # a meter has readings to judge, or to judge again; announced by `mark_unjudged`
    "history",  # a meter's readings from before today changed
    "forecasts",  # a meter has new runs
    "meter",  # a meter was defined or edited, or its site was
    "signals",  # a signal's values changed; the key is the site
]


# The priority of work that runs only when its lane has nothing else waiting. Each run of it should be short.
BACKGROUND = -1


@dataclass(frozen=True)
class JobKind:
    lane: Lane
    wakes_on: tuple[Event, ...] = ()
    batch: int = 1
    """How many keys one of procrastinate's jobs may carry. Each costs some milliseconds, so small work is batched."""
    priority: int = 0


KINDS: dict[str, JobKind] = {
    "accuracy": JobKind("train", wakes_on=("forecasts", "history"), batch=10),
    "summarise-days": JobKind("ask", wakes_on=("history", "forecasts"), batch=10),
    "meter-totals": JobKind("train", wakes_on=("forecasts", "meter"), batch=10),
    "group-totals": JobKind("train"),
    "watch-peak": JobKind("ask"),
    "what-if": JobKind("ask"),
    "large-what-if": JobKind("train"),
    "prune-totals": JobKind("train"),
    "judge": JobKind("judge", wakes_on=("unjudged", "meter"), batch=100),
    "find-overdue": JobKind("judge"),
    "prune-imports": JobKind("train"),
    "pull": JobKind("connect"),
    "prune-jobs": JobKind("train"),
    "digest": JobKind("connect"),
    "route-notices": JobKind("connect"),
    "deliver": JobKind("connect"),
    "operations": JobKind("train", wakes_on=("history", "meter"), batch=10),
    "operations-after-signals": JobKind("train", wakes_on=("signals",)),
    # In the lane of what people wait for, so that a first import shows its findings before its forecasts are made.
    "findings": JobKind("ask", wakes_on=("meter",), priority=BACKGROUND),
    "findings-after-readings": JobKind("ask", wakes_on=("history",), batch=25),
    "findings-after-signals": JobKind("ask", wakes_on=("signals",), batch=25),
    "price-incidents": JobKind("train", wakes_on=("meter",), priority=BACKGROUND),
    "rank-costs": JobKind("ask"),
    "plan-history": JobKind("ask", wakes_on=("history", "meter"), batch=25, priority=BACKGROUND),
    "review-history": JobKind("train", priority=BACKGROUND),
    "history-after-signals": JobKind("ask", wakes_on=("signals",), batch=25, priority=BACKGROUND),
    "profiles": JobKind("train"),
    "saving": JobKind("ask"),
    "site-months": JobKind("ask", priority=BACKGROUND),
    "follow-meter": JobKind("ask", wakes_on=("history", "meter"), batch=100),
    "follow-signals": JobKind("ask", wakes_on=("signals",), batch=100),
    "combine zones": JobKind("judge"),
    "forecast": JobKind("train", wakes_on=("history",)),
    "prune-forecasts": JobKind("train"),
}
