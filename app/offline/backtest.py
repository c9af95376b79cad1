"""Replays the service on meters' histories, and writes what it would have said."""

from datetime import date, timedelta
from functools import partial
from pathlib import Path

import pandas as pd

from app.analysis.evaluation.figures import FORECAST_COLUMNS, figures, flagged, outcomes
from app.analysis.forecasting.settings import ForecastSettings
from app.analysis.replay import replay, run_days
from app.offline import backtest_report, output
from app.offline.inputs import Inputs
from app.offline.parallel import run_jobs
from app.offline.period import choose_period, describe_period
from app.offline.report import Report


def backtest(
    inputs: Inputs, settings: ForecastSettings, first: date | None, stop: date | None, refit_every: timedelta, out: Path
) -> None:
    meters = inputs.meters
    first, stop = choose_period(meters, settings, first, stop)
    output.prepare(out)
    jobs = [partial(replay, meter.history, settings, first, stop, refit_every) for meter in meters]
    replays = run_jobs(jobs, len(jobs) * len(run_days(settings, first, stop)), "Replaying")

    timezone = meters[0].history.grid.timezone
    tables = {
        meter.name: outcomes(played.of_record, meter.history.readings, meter.history.grid)
        for meter, played in zip(meters, replays, strict=True)
    }
    rows = pd.concat(tables, names=["meter", "time"])
    rows = rows[["actual", *FORECAST_COLUMNS]].assign(flagged=flagged(rows)).reset_index()
    output.write_csv(out / "forecasts.csv", rows, timezone)

    scores = {meter.name: figures(tables[meter.name], meter.history.grid, settings.band) for meter in meters}
    summary = backtest_report.summary(meters, scores)
    period = describe_period(first, stop)
    report = Report(
        f"Backtest of {inputs.name}",
        f"{period}, in {timezone}. Model: {settings.model}, refitted every {refit_every.days} d.",
    )
    report.table(summary)
    for note in inputs.notes:
        report.text(note)
    for meter, played in zip(meters, replays, strict=True):
        backtest_report.add_meter(report, meter, played, tables[meter.name], scores[meter.name])
    report.write(out / "report.html")

    print(period)
    output.show(summary)
    print(f"Open {out / 'report.html'}; the numbers are beside it.")
