"""`meterwatch backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from app.offline.options import FileOptions, From, Out, To, parse_day, reads_file

commands = typer.Typer()


@commands.command()
@reads_file
def backtest(
    source: FileOptions,
    out: Out = Path("backtest"),
    first: From = None,
    stop: To = None,
    refit_every: Annotated[str, typer.Option(help="Longer only saves time, like 7d.")] = "1d",
    model: Annotated[str, typer.Option(help="One of those that `compare` ranks.")] = "forest",
) -> None:
    """Replay the service on an export, by default its last twelve weeks. Needs no server."""
    from app.analysis.forecasting.settings import ForecastSettings
    from app.durations import parse_duration
    from app.offline import backtest, inputs

    settings = ForecastSettings(model=model)
    period = parse_day(first, "--from"), parse_day(stop, "--to")
    backtest.backtest(inputs.load(source), settings, *period, parse_duration(refit_every), out)
