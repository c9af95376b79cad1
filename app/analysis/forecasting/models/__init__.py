"""The models that a meter can have, one family a module."""

import importlib
from typing import Any

from app.errors import Invalid


def find(name: str) -> Any:
    if name != "forest":
        raise Invalid(f"{name[:40]!r} is not a model; choose forest")
    return lambda settings: importlib.import_module(f"{__name__}.forest").Forest(settings)
