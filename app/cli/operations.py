"""`meterwatch operations`."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.errors import Invalid
from app.offline.options import FileOptions, Out, reads_file

commands = typer.Typer()


@commands.command()
@reads_file
def operations(
    source: FileOptions,
    out: Out = Path("operations"),
    shortest: Annotated[
        str | None,
        typer.Option(help="A change that is undone sooner is no operation.", show_default="30min, or two intervals"),
    ] = None,
    sigma: Annotated[
        str | None, typer.Option(help="The Gaussian's width, like 10min.", show_default="a third of --shortest")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The smallest step, as a fraction of what --rule names.", show_default="0.2")
    ] = None,
    rule: Annotated[
        Literal["typical", "largest"], typer.Option(help="The meter's typical large step, or its largest peak.")
    ] = "typical",
    price: Annotated[
        float | None, typer.Option(help="Per kWh, or whatever the meter adds up to, for the hours run for nobody.")
    ] = None,
) -> None:
    """Find when equipment was turned up or down, why, and whether anybody was there. Needs no server."""
    from app.analysis.operations.settings import EdgeSettings
    from app.fields import validated

    settings = validated(EdgeSettings, {"shortest": shortest, "sigma": sigma, "threshold": threshold, "rule": rule})
    if price is not None and not 0 <= price < math.inf:
        raise Invalid("--price: must be a number that is not negative")

    from app.offline import inputs, operations

    operations.operations(inputs.load(source), settings, price, out)
