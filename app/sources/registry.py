"""Turns a `[sources.NAME]` entry into the protocol that its `type` names."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from app.sources import protocols
from app.sources.source import Source


@cache
def source_types() -> dict[str, type[Source]]:
    """Every subclass of `Source` in `protocols/` that declares `type: Literal["name"]`, by that name."""
    modules = [
        importlib.import_module(f"{protocols.__name__}.{m.name}") for m in pkgutil.iter_modules(protocols.__path__)
    ]
    return {
        name: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Source)
        for name in get_args(member.model_fields["type"].annotation)
    }


def parse_source(entry: dict[str, Any], folder: Path | None = None) -> Source:
    """Relative paths start at `folder`. Whatever is wrong, an unknown type included, is a `ValidationError`."""
    types = source_types()
    name = entry.get("type")
    if not isinstance(name, str) or name not in types:
        expected = "one of " + ", ".join(map(repr, sorted(types)))
        raise ValidationError.from_exception_data(
            "Source", [{"type": "literal_error", "loc": ("type",), "input": name, "ctx": {"expected": expected}}]
        )
    return types[name].model_validate(entry, context={"folder": folder})
