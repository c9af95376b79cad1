"""The options that every command on a file shares. Light, so that command modules can import it at once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.errors import Invalid

PANEL = "Reading the file"


@dataclass(frozen=True)
class FileOptions:
    file: Annotated[Path, typer.Argument(help="An export of meter readings.", show_default=False)]
    timezone: Annotated[str | None, typer.Option(help="The site's, like America/New_York.", rich_help_panel=PANEL)] = (
        None
    )
    kind: Annotated[
        Literal["power", "energy", "counter"] | None,
        typer.Option(help="A mean rate, an amount per interval, or a running total.", rich_help_panel=PANEL),
    ] = None
    unit: Annotated[str | None, typer.Option(help="Like kW, kWh or m3.", rich_help_panel=PANEL)] = None
    interval: Annotated[str | None, typer.Option(help="Like 15min or PT1H.", rich_help_panel=PANEL)] = None
    column: Annotated[
        list[str] | None,
        typer.Option(help="A meter's column; repeat it for several. By default, all.", rich_help_panel=PANEL),
    ] = None
    context: Annotated[
        list[str] | None,
        typer.Option(
            help="A signal's column: closed, schedule, occupancy, temperature or any sensor.", rich_help_panel=PANEL
        ),
    ] = None
    country: Annotated[
        str | None, typer.Option(help="For public holidays, like US-MA or GB-ENG.", rich_help_panel=PANEL)
    ] = None


Out = Annotated[Path, typer.Option(help="The folder to write into.")]
From = Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first local day, like 2025-03-01.")]
To = Annotated[str | None, typer.Option("--to", metavar="DATE", help="The local day to stop before.")]


def reads_file(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all of `FileOptions`, which it receives together as its first argument."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        command(FileOptions(**{field.name: given.pop(field.name) for field in fields(FileOptions)}), **given)

    shared, own = (list(inspect.signature(each).parameters.values()) for each in (FileOptions, command))
    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in shared + own[1:]]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def parse_day(text: str | None, option: str) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise Invalid(f"{option}: {text!r} is not a date; write it like 2025-03-01") from None
