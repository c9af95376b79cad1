"""Operations, their reasons and occupants' profiles, from a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import pandas as pd

from app.analysis.operations.edges import find_edges
from app.analysis.operations.features import Signal
from app.analysis.operations.positions import find_positions
from app.analysis.operations.profiles import find_profiles
from app.analysis.operations.reasons import find_reasons
from app.analysis.operations.routine import find_routine
from app.analysis.operations.settings import EdgeSettings
from app.analysis.operations.wording import NO_CURRENCY
from app.analysis.signals import Role
from app.analysis.tariff import Pricing, Tariff
from app.offline.inputs import Inputs, Meter
from app.offline.operations_report import Findings, add_meter, add_profiles, sentences
from app.offline.output import prepare, show_notes, write_csv
from app.offline.report import Report

DRIVER_COLUMNS = ["direction", "driver", "importance", "sign", "weight", "accuracy", "spread", "meter"]


def operations(inputs: Inputs, settings: EdgeSettings, price: float | None, out: Path) -> None:
    prepare(out)
    show_notes(inputs.notes)
    pricing = None if price is None else Pricing(Tariff(price=price, currency=NO_CURRENCY))
    found = [_study(meter, _signals(inputs, meter), settings, pricing) for meter in inputs.meters]
    timezone = inputs.meters[0].history.grid.timezone

    tables = [each.edges.operations.reset_index().assign(meter=each.meter.name) for each in found]
    write_csv(out / "operations.csv", pd.concat(tables, ignore_index=True), timezone)
    write_csv(out / "drivers.csv", _drivers(found), timezone)
    profiles = find_profiles({each.meter.name: each.reasons for each in found})
    write_csv(out / "profiles.csv", pd.DataFrame(profiles).round(4).rename(columns={"label": "profile"}), timezone)

    report = Report(f"Operations in {inputs.name}", f"Times are in {timezone}.")
    for note in inputs.notes:
        report.text(note)
    add_profiles(report, profiles)
    for each, profile in zip(found, profiles, strict=True):
        add_meter(report, each)
        label = f" ({profile.label})" if profile.label and inputs.context else ""
        print(f"{each.meter.name}{label}", *sentences(each), sep="\n  ")
    report.write(out / "report.html")
    print(f"Wrote operations.csv, drivers.csv, profiles.csv and report.html in {out}")


def _signals(inputs: Inputs, meter: Meter) -> dict[str, Signal]:
    """Those with a role are taken from the meter, since stored meters may stand at different sites."""
    roles: dict[str, Role] = {role: role for role in get_args(Role)}
    signals = {}
    for name, values in inputs.context.items():
        role = roles.get(name.lower(), "sensor")
        if role == "sensor" or role in meter.history.signals:
            signals[name] = Signal(role, meter.history.signals.get(role, values))
    return signals


def _study(meter: Meter, signals: Mapping[str, Signal], settings: EdgeSettings, pricing: Pricing | None) -> Findings:
    history = meter.history
    edges = find_edges(history.readings, history.grid.interval, settings)
    positions = find_positions(edges)
    reasons = [find_reasons(edges, positions, history.grid, signals, direction) for direction in (1, -1)]
    routine = find_routine(edges, positions, history.grid, history.signals, meter.kind, meter.unit, pricing)
    return Findings(meter, edges, positions, reasons, routine)


def _drivers(found: list[Findings]) -> pd.DataFrame:
    rows = [
        (
            reasons.direction,
            driver.name,
            driver.importance,
            driver.sign,
            driver.sign and driver.weights[driver.name],
            reasons.accuracy,
            reasons.spread,
            each.meter.name,
        )
        for each in found
        for reasons in each.reasons
        for driver in reasons.drivers
    ]
    return pd.DataFrame(rows, columns=DRIVER_COLUMNS).astype({"sign": "Int64", "weight": float}).round(4)
