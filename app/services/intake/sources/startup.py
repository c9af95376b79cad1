from sqlalchemy import Connection

from app.services.context.service import Service
from app.services.intake.sources.health import forget_other_sources
from app.services.intake.sources.states import forget_other_states
from app.services.jobs.queue import enqueue
from app.services.jobs.requests import forget_others


def at_start(db: Connection, service: Service) -> None:
    """Forgets the sources that have left the file, though not their readings, and pulls the others at once."""
    names = list(service.config.sources)
    forget_others(db, "pull", names)
    forget_other_sources(db, names)
    forget_other_states(db, names)
    enqueue(db, "pull", names, service.now())
