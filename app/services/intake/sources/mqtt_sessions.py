"""Gives an MQTT source a client id that is its own. A broker lets one client have an id, and the messages kept for it.

The id is made once, and belongs to the database in which it was made. So a copy of that database makes another.
"""

from typing import Any

from sqlalchemy import Connection, Row, text

from app.connectors.sources.protocols.mqtt import MqttSource
from app.services.intake.sources.arrivals import Refusals
from app.services.intake.sources.states import update_state

OTHER_SESSION = "this database is a copy, so the messages that the broker has kept for the original were left to it"

_DATABASE = text("""
    SELECT concat(system_identifier, '/', oid) FROM pg_control_system(), pg_database WHERE datname = current_database()
""")


def in_own_session(db: Connection, state: Row[Any], source: MqttSource, refusals: Refusals) -> MqttSource:
    """The source with its client id. Where that is not the one that it had, it says how to take the old one over."""
    if source.client_id:
        return source
    database = db.scalar(_DATABASE)
    client_id = state.client_id or (source.client_id_from("") if state.inherited else None)
    if state.client_id_in != database or not client_id:
        if client_id:
            refusals.note({OTHER_SESSION: 1}, [f'if the original is gone, set client_id = "{client_id}" to get them'])
        client_id = source.client_id_from(f"{database} {state.name}")
    update_state(db, state.name, client_id=client_id, client_id_in=database)
    return source.model_copy(update={"client_id": client_id})
