"""Findings from a file or from stored meters: a table, a report with charts, and their sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from app.analysis.findings.finding import KIND_NAMES, EvidenceChart, Finding
from app.analysis.findings.rulings import PastIncident
from app.analysis.findings.submeters import Nesting, nesting
from app.analysis.findings.survey import DAYS_NEEDED, SurveyedMeter, survey_family
from app.analysis.ranking import currency_weights, rank_of_amount
from app.cli.offline.inputs import Inputs, LoadedMeter
from app.cli.offline.output import prepare, show_notes, write_csv
from app.cli.offline.report import BLUE, INK, Report, plain
from app.core.errors import Invalid
from app.core.formats import counted, listed, money, quantity

COLUMNS = [
    *("meter", "kind", "excess", "sentence", "unit", "cost", "yearly_excess", "yearly_cost"),
    *("first", "last", "since", "reference", "check"),
]
SHADE = "rgba(123,135,148,0.15)"


@dataclass(frozen=True)
class FindingsRequest:
    first: date | None
    stop: date | None
    price: float | None
    main: str | None
    """The meter that all the others are submeters of."""
    separate: bool


def findings(inputs: Inputs, request: FindingsRequest, out: Path) -> None:
    """Surveys every meter, prints the findings and writes them into `out`."""
    prepare(out)
    meters = {meter.name: _as_surveyed(meter, request.price) for meter in inputs.meters}
    _check_period(list(meters.values()), request)
    parents, unclear = _nesting(inputs, meters, request)
    notes = [*inputs.notes, *_notes_on_submeters(parents)]
    show_notes(notes)

    found: list[tuple[str, Finding]] = []
    said = []
    for name, survey in survey_family(parents, meters.__getitem__, request.first, request.stop):
        found += [(name, finding) for finding in survey.findings]
        if survey.claimed is None:
            said.append(f"{name}: too few readings. Findings need {DAYS_NEEDED} complete days.")
        elif not survey.findings:
            said.append(f"{name}: no lasting waste found.")
    found = _costliest_first(found, meters)
    said += _possible_overlaps(unclear, {name for name, finding in found if finding.excess})

    timezone = inputs.meters[0].history.grid.timezone
    table = pd.DataFrame([vars(finding) | {"meter": name} for name, finding in found], columns=COLUMNS)
    write_csv(out / "findings.csv", table, timezone)
    report = Report(f"Findings in {inputs.name}", f"{counted(len(found), 'finding')}, the costliest first.")
    for _, finding in found:
        print(f"{finding.sentence}\n  {_stakes(finding)}")
        _add_finding(report, finding)
    for line in said:
        print(line)
    if said or notes:
        report.heading("Notes")
    for line in (*said, *notes):
        report.text(line)
    report.write(out / "report.html")
    print(f"Wrote findings.csv and report.html in {out}")


def _costliest_first(found: list[tuple[str, Finding]], meters: dict[str, SurveyedMeter]) -> list[tuple[str, Finding]]:
    weights = currency_weights((meter.measures, meter.pricing.tariff) for meter in meters.values() if meter.pricing)

    def rank(name: str, finding: Finding) -> float:
        if finding.yearly_cost is None:
            return rank_of_amount(finding.yearly_excess, finding.unit, meters[name].measures)
        return finding.yearly_cost * weights.get(finding.currency or "", 1)

    return sorted(found, key=lambda pair: -rank(*pair))


def _as_surveyed(meter: LoadedMeter, price: float | None) -> SurveyedMeter:
    settled = [(each.incident, each.verdict.outcome) for each in meter.settled]
    return SurveyedMeter(
        name=meter.name,
        kind=meter.kind,
        unit=meter.unit,
        history=meter.history,
        measures=meter.measures,
        pricing=meter.priced(price),
        incidents=[PastIncident(one.kind, one.direction, one.start, one.end, verdict) for one, verdict in settled],
        planned=meter.planned,
    )


def _check_period(meters: list[SurveyedMeter], request: FindingsRequest) -> None:
    histories = [meter.history for meter in meters if len(meter.history.readings)]
    if not histories:
        raise Invalid("there are no readings to look at")
    begins = min(history.grid.day_of(history.readings.index[0]) for history in histories)
    ends = max(history.grid.day_of(history.readings.index[-1]) for history in histories)
    if (request.first and request.first > ends) or (request.stop and request.stop <= begins):
        raise Invalid(f"the readings run from {begins} to {ends}, which is outside the days asked for")


def _nesting(inputs: Inputs, meters: dict[str, SurveyedMeter], request: FindingsRequest) -> Nesting:
    if request.main and request.main not in meters:
        raise Invalid(f"--main: there is no meter {request.main!r}; there are {listed(list(meters), most=10)}")
    if request.main or request.separate:
        return Nesting({name: None if name == request.main else request.main for name in meters}, {})
    parents, unclear = nesting(meters)
    # A stored meter says what it is a submeter of. Only where that meter is left out may another be above it.
    stored = (meter for meter in inputs.meters if meter.site)
    known = {meter.name: meter.parent for meter in stored if meter.parent in (None, *meters)}
    return Nesting(parents | known, {name: larger for name, larger in unclear.items() if name not in known})


def _possible_overlaps(unclear: dict[str, list[str]], wasteful: set[str]) -> Iterator[str]:
    """Asks about a meter that may be part of another, where both have waste and so the answer matters."""
    for name, larger in unclear.items():
        if name in wasteful and (mains := [each for each in larger if each in wasteful]):
            yield (
                f"{name}: the readings cannot tell whether it is part of {' or '.join(mains[:3])}, so each is given "
                "by itself. Before adding their findings up, say which it is with --main or --separate."
            )


def _notes_on_submeters(parents: dict[str, str | None]) -> list[str]:
    notes = []
    for main in dict.fromkeys(filter(None, parents.values())):
        below = listed([name for name, parent in parents.items() if parent == main], most=10)
        notes.append(f"{main}: taken to include {below}, whose waste it does not count again. If not, add --separate.")
    return notes


def _stakes(finding: Finding) -> str:
    """Gives the yearly figures to three digits, as they are estimates."""
    if not finding.yearly_excess:
        return "No amount is claimed."
    yearly = quantity(float(f"{finding.yearly_excess:.3g}"), finding.unit)
    if finding.yearly_cost is not None:
        yearly += f" a year, costing {money(float(f'{finding.yearly_cost:.3g}'), finding.currency)}"
    else:
        yearly += " a year"
    so_far = f"{quantity(finding.excess, finding.unit)} from {finding.first} to {finding.last}"
    return f"About {yearly}. It came to {so_far}."


def _add_finding(report: Report, finding: Finding) -> None:
    report.heading(KIND_NAMES[finding.kind])
    report.text(f"{finding.sentence} {_stakes(finding)}")
    _add_chart(report, finding.chart)
    report.text(f"What to check: {finding.check}")
    report.text(f"Measured from: {finding.reference}")


def _add_chart(report: Report, chart: EvidenceChart) -> None:
    lines = [
        (chart.measured_name, chart.measured, {"color": INK, "width": 1.5}),
        (chart.reference_name, chart.reference, {"color": BLUE, "width": 1.5, "dash": "dash"}),
    ]
    traces = [
        {"name": plain(name), "x": chart.labels, "y": values, "mode": "lines", "line": style}
        for name, values, style in lines
    ]
    shapes = []
    if chart.marked:
        box = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": chart.marked[0], "x1": chart.marked[1]}
        label = {"text": chart.marked_name, "textposition": "top left"}
        shapes.append(box | {"fillcolor": SHADE, "line": {"width": 0}, "layer": "below", "label": label})
    axes = {"xaxis": {"type": "category", "nticks": 8}, "yaxis": {"rangemode": "tozero"}}
    report.chart(chart.title, traces, "", chart.unit, False, shapes=shapes, showlegend=True, **axes)
