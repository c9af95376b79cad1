"""What several open incidents cost together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from app.core.formats import round_money
from app.services.catalog.meters import meters_by_id
from app.services.incidents.schemas import StoredIncident
from app.store.definitions.meters import Meter


def weekly_costs(db: Connection, incidents: Sequence[StoredIncident], meters: Mapping[str, Meter]) -> dict[str, float]:
    """Adds up the prices as they are shown, by currency. `meters` has the meter of each incident.

    What a drop saves is not set against what the others waste.
    """
    costs: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for incident in incidents:
        if incident.meter and incident.currency and (incident.weekly_cost or 0) > 0:
            costs[incident.currency][incident.meter] += round_money(incident.weekly_cost or 0)
    parents = {id: meter.parent for id, meter in meters.items()}
    while unknown := {parent for parent in parents.values() if parent and parent not in parents}:
        parents |= dict.fromkeys(unknown) | {id: meter.parent for id, meter in meters_by_id(db, unknown).items()}
    return {currency: _counted_once(by_meter, parents, None) for currency, by_meter in costs.items()}


def _counted_once(costs: Mapping[str, float], parents: Mapping[str, str | None], top: str | None) -> float:
    """A meter's readings include its submeters' waste, so only the larger of its own cost and theirs counts."""
    below = sum(_counted_once(costs, parents, id) for id, parent in parents.items() if parent == top)
    return max(costs.get(top or "", 0), below)
