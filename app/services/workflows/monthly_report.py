"""One site's month, gathered for the page that is printed: use, cost, incidents, findings and savings."""

from dataclasses import dataclass
from datetime import date, datetime

import pandas as pd
from sqlalchemy import Connection

from app.analysis.aggregation.peak import next_period_start
from app.core.grid import DAY, Grid
from app.services.findings.lookup import FindingFilter, list_findings, total_findings
from app.services.findings.schemas import FindingTotals, StoredFinding
from app.services.incidents.lookup import list_incidents
from app.services.incidents.schemas import StoredIncident
from app.services.months.schemas import SiteMonth
from app.services.months.sites import compare_sites, site_days
from app.services.savings.lookup import saving_days, select_savings
from app.services.savings.schemas import Saving
from app.store.definitions.sites import Site
from app.store.tables.savings import savings

MOST_INCIDENTS = 8
MOST_FINDINGS = 5
MOST_SAVINGS = 20


@dataclass(frozen=True)
class SavingInMonth:
    saving: Saving
    amount: float
    money: float | None
    days: float
    """How many of the month's days have readings."""
    total: float
    total_low: float
    total_high: float
    """From the change to the end of the month, with the 90% range."""


@dataclass(frozen=True)
class MonthlyReport:
    site: Site
    first_day: date
    uses: list[tuple[SiteMonth, pd.DataFrame]]
    """Each with its table of days."""
    incidents: list[StoredIncident]
    """Of those under way in the month, the costliest, and one more where there are more."""
    findings: list[StoredFinding]
    """The costliest of those that are outstanding today."""
    finding_totals: FindingTotals
    savings: list[SavingInMonth]


def monthly_report(db: Connection, site: Site, first_day: date, now: datetime) -> MonthlyReport:
    stop, grid = next_period_start(first_day, 1), Grid(site.timezone, DAY)
    days, outstanding = site_days(db, site.id), FindingFilter(site=site.id)
    months = compare_sites(db, f"{first_day:%Y-%m}", site.id)
    during = {"start": grid.midnight(first_day), "stop": grid.midnight(stop)}
    return MonthlyReport(
        site=site,
        first_day=first_day,
        uses=[(month, days[f"{month.measures} {month.unit}"]) for month in months],
        incidents=list_incidents(db, now, limit=MOST_INCIDENTS + 1, site=site.id, order="costliest", **during),
        findings=list_findings(db, outstanding, None, MOST_FINDINGS, now=now),
        finding_totals=total_findings(db, outstanding),
        savings=_savings(db, site, first_day, stop),
    )


def _savings(db: Connection, site: Site, first: date, stop: date) -> list[SavingInMonth]:
    recorded = select_savings(db, savings.c.site == site.id, savings.c.day < stop, limit=MOST_SAVINGS)
    days, found = saving_days(db, [each.id for each in recorded]), []
    for saving in recorded:
        month = days[saving.id][pd.Timestamp(first) : pd.Timestamp(stop - DAY)].astype(float)
        if month.known.any():
            last, money = month.iloc[-1], month.money.sum() if saving.money is not None else None
            totals = (last.total, last.total_low, last.total_high)
            found.append(SavingInMonth(saving, month.saving.sum(), money, month.known.sum(), *totals))
    return found
