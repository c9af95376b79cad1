from sqlalchemy import Connection

from app.services.context.service import Service
from app.services.incidents.silences import allow_for_downtime, withdraw_silences_of_history


def at_start(db: Connection, service: Service) -> None:
    allow_for_downtime(db, service.now())
    withdraw_silences_of_history(db, service.now())
