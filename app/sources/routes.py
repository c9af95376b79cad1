from fastapi import APIRouter, Response
from sqlalchemy import update

from app.access.guards import Operator, Viewer
from app.errors import NotFound
from app.fields import Id
from app.http.context import TheService
from app.http.lists import ALSO_CSV, List, Page
from app.jobs.queue import enqueue
from app.jobs.tables import jobs
from app.service import Service
from app.sources.status import SourceStatus, source_statuses
from app.sources.tables import source_states

router = APIRouter(prefix="/sources", tags=["sources"])


def _require(service: Service, name: str) -> None:
    if name not in service.config.sources:
        raise NotFound(f"there is no source {name!r} in the configuration file")


@router.get("", response_model=Page[SourceStatus], responses=ALSO_CSV)
def list_sources(service: TheService, _: Viewer, listing: List) -> Response:
    with service.engine.connect() as db:
        return listing.whole(SourceStatus, source_statuses(db, service))


@router.get("/{name}")
def get_source(service: TheService, _: Viewer, name: Id) -> SourceStatus:
    _require(service, name)
    with service.engine.connect() as db:
        return next(status for status in source_statuses(db, service) if status.name == name)


@router.post("/{name}/pull", status_code=202, response_class=Response)
def pull_now(service: TheService, _: Operator, name: Id, everything: bool = False) -> None:
    """Pulls without waiting for the schedule or the back-off. With `everything`, reads all history again."""
    _require(service, name)
    with service.engine.begin() as db:
        if everything:
            db.execute(update(source_states).where(source_states.c.name == name).values(cursor=None))
        backing_off = (jobs.c.name == "pull", jobs.c.key == name, jobs.c.retry_at.is_not(None))
        db.execute(update(jobs).where(*backing_off).values(retry_at=service.now()))
        enqueue(db, "pull", [name], service.now())
