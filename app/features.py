"""A feature is a package in `app/`. Its `routes`, `tables`, `jobs` and `startup` modules are found by name."""

import importlib
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Literal


@cache
def modules(name: Literal["routes", "tables", "jobs", "startup"]) -> list[ModuleType]:
    paths = sorted(Path(__file__).parent.glob(f"*/{name}.py"))
    return [importlib.import_module(f"app.{path.parent.name}.{name}") for path in paths]
