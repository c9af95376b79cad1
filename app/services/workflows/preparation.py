"""Brings the database in line with this release and the configuration file, all or nothing."""

import logging
from graphlib import CycleError, TopologicalSorter

from sqlalchemy import Connection, func, select

from app.core.errors import Conflict, Invalid
from app.core.formats import counted, listed
from app.services.catalog.meters import lock_definitions, release_meters, select_meters
from app.services.catalog.sites import release_sites
from app.services.context.config import Config, naming
from app.services.context.service import Service
from app.services.groups import startup as groups_startup
from app.services.incidents import startup as incidents_startup
from app.services.intake.sources import startup as sources_startup
from app.services.jobs.queue import announce
from app.services.notifications import startup as notifications_startup
from app.services.series.signals import release_signals, save_signal
from app.services.workflows import demo
from app.services.workflows.meters import define_from_file
from app.services.workflows.sites import define_site
from app.store.migrate import migrate
from app.store.tables.groups import groups
from app.store.tables.meters import meters
from app.store.tables.signals import signals
from app.store.tables.sites import sites
from app.store.tables.sources import source_states

NAMES_LOGGED = 20

log = logging.getLogger(__name__)


def prepare(db: Connection, service: Service) -> None:
    migrate(db)
    if service.settings.config is None:
        _require_no_file_expected(db)
    apply_config(db, service)


def _require_no_file_expected(db: Connection) -> None:
    """A forgotten option is no reason to retire meters, end their incidents and forget sources and unsent alerts."""
    defined = {
        "site": select(func.count()).where(sites.c.from_file),
        "meter": select(func.count()).where(meters.c.from_file),
        "signal": select(func.count()).where(signals.c.from_file),
        "group": select(func.count()).where(groups.c.from_file),
        "source": select(func.count()).select_from(source_states),
    }
    if found := [counted(count, what) for what, query in defined.items() if (count := db.scalar(query))]:
        raise Conflict(
            f"the database has {listed(found)} from a configuration file, and no file was given. Start with "
            "--config FILE, or set METERWATCH_CONFIG. To do without those entries, give an empty file"
        )


def apply_config(db: Connection, service: Service) -> None:
    config, now = service.config, service.now()
    lock_definitions(db)
    for site in config.sites.values():
        with naming(f"sites.{site.id}"):
            define_site(db, site, now, from_file=True, calendars=config.calendars)
    for signal in config.signals.values():
        with naming(f"signals.{signal.id}"):
            save_signal(db, signal, from_file=True)
    stored = {meter.id: meter for meter in select_meters(db)}
    for id in parents_first(config):
        with naming(f"meters.{id}"):
            define_from_file(db, config.meters[id], stored.get(id), now)
    # What has left the file keeps its data.
    release_sites(db, config.sites)
    release_signals(db, config.signals)
    if left := [id for id, meter in stored.items() if meter.from_file and id not in config.meters]:
        release_meters(db, left)
        announce(db, "meter", left, now)
        log.warning(f"retired, since the configuration file no longer has them: {listed(left, NAMES_LOGGED)}")
    groups_startup.at_start(db, service)
    incidents_startup.at_start(db, service)
    notifications_startup.at_start(db, service)
    sources_startup.at_start(db, service)
    demo.at_start(db, service)


def parents_first(config: Config) -> list[str]:
    """The ids of the file's meters, each after the one above it."""
    defined = config.meters
    parents = {id: [meter.parent] if meter.parent in defined else [] for id, meter in defined.items()}
    try:
        return [str(id) for id in TopologicalSorter(parents).static_order()]
    except CycleError as error:
        raise Invalid(f"each of these is the parent of the next: {', '.join(error.args[1])}", field="meters") from None
