"""Answers as the history, logbook and api of Home Assistant 2026.2 do."""

from datetime import datetime, timedelta
from itertools import groupby
from urllib.parse import unquote


def home_assistant(reported, now, token, logged=()):
    """`reported` has, for each entity, the times and states that its integration reported.

    `logged` has the times at which it "stopped" and "started". None stands for no logbook.
    """

    def logbook(start, end):
        own = {"name": "Home Assistant", "domain": "homeassistant"}
        return [own | {"when": at.isoformat(), "message": message} for at, message in logged if start < at < end]

    def recorded(entity):
        """The recorder writes a row when the state changes, and the first after each start."""
        rows = [(time, str(state)) for time, state in reported.get(entity, []) if time <= now()]
        starts = [at - timedelta(minutes=3) for at, message in logged or () if message == "started"]
        return [
            row
            for before, row in zip([None, *rows], rows, strict=False)
            if not before or row[1] != before[1] or any(before[0] < at <= row[0] for at in starts)
        ]

    def answer(path, query, headers):
        if headers["Authorization"] != f"Bearer {token}":
            return 401, b"401: Unauthorized", {}
        if path == "/api/core/state":
            is_starting = any(timedelta(0) < at - now() < timedelta(minutes=3) for at, _ in logged or ())
            return {"state": "NOT_RUNNING" if is_starting else "RUNNING"}
        if path.startswith("/api/logbook/"):
            span = map(datetime.fromisoformat, (unquote(path.removeprefix("/api/logbook/")), query["end_time"]))
            return (404, b"404: Not Found", {}) if logged is None else logbook(*span)
        if not query.get("filter_entity_id"):
            return 400, {"message": "filter_entity_id is missing"}, {}
        start = datetime.fromisoformat(unquote(path.removeprefix("/api/history/period/")))
        end = datetime.fromisoformat(query["end_time"]) if "end_time" in query else start + timedelta(days=1)
        lists = []
        for entity in query["filter_entity_id"].split(","):
            rows = recorded(entity)
            initial = [] if "skip_initial_state" in query else [(start, state) for at, state in rows if at < start][-1:]
            rows = initial + [(at, state) for at, state in rows if start < at < end]
            if "minimal_response" in query:  # which leaves out repeats
                rows = [next(same) for _, same in groupby(rows, key=lambda row: row[1])]
            states = [{"state": state, "last_changed": at.isoformat()} for at, state in rows]
            for state in states[:1] if "minimal_response" in query else states:
                state.update(entity_id=entity, attributes={}, last_updated=state["last_changed"])
            lists += [states] if states else []
        return lists

    return answer
