from sqlalchemy import Connection

from app.incidents.silences import allow_for_downtime
from app.service import Service


def at_start(db: Connection, service: Service) -> None:
    allow_for_downtime(db, service.now())
