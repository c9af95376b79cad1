"""What is remembered of a source from one pull to the next. Only this module writes `source_states`."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from pydantic import SecretStr
from sqlalchemy import Connection, Row, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from app.connectors.sources.credentials import without_credentials
from app.connectors.sources.source import Source
from app.store.tables.sources import source_states


def fingerprint(source: Source) -> str:
    """Changes when the source is asked for something else, but not with its schedule or its password."""
    asked = source.model_dump(exclude={"every", "timeout", "reread"})
    text = json.dumps(
        asked, default=lambda value: without_credentials(value) if isinstance(value, SecretStr) else str(value)
    )
    return hashlib.sha256(text.encode()).hexdigest()


def state_of(db: Connection, name: str) -> Row[Any]:
    """Reads a source's state, and begins one where there is none."""
    if state := db.execute(select(source_states).where(source_states.c.name == name)).first():
        return state
    unread = {"fingerprint": "", "rows": 0, "changed": 0, "unknown_series": [], "rejected": {}, "examples": []}
    return db.execute(insert(source_states).values(name=name, **unread).returning(source_states)).one()


def update_state(db: Connection, name: str, **fields: Any) -> None:
    db.execute(update(source_states).where(source_states.c.name == name).values(fields))


def read_from_the_start(db: Connection, name: str) -> None:
    """Has the source's next pull read all history."""
    update_state(db, name, cursor=None, left_behind=0)


def forget_other_states(db: Connection, names: Collection[str]) -> None:
    db.execute(delete(source_states).where(source_states.c.name.not_in(names)))
