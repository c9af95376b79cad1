"""What a meter measures, and how that is told from its unit and name where nobody has said."""

import re
from functools import lru_cache
from typing import Literal, get_args

from app.core.units import parse_unit

Measures = Literal["electricity", "generation", "gas", "heat", "water"]
MEASURES: tuple[Measures, ...] = get_args(Measures)

_BY_DIMENSION: dict[str, tuple[Measures, ...]] = {
    "energy": ("electricity", "generation", "gas", "heat"),
    "volume": ("gas", "water"),
    "mass": ("gas", "heat", "water"),  # bottled gas, steam
    "pulses": MEASURES,
}
_ELECTRICAL: tuple[Measures, ...] = ("electricity", "generation")
# Units that the trade uses for one thing only.
_BY_UNIT: dict[str, Measures] = {
    **dict.fromkeys(("therm", "Dth", "Mcf"), "gas"),
    **dict.fromkeys(("ton-h", "kcal", "Mcal", "Gcal", "klb"), "heat"),
}
_LIQUID_UNITS = {"L", "hL", "ML", "gal", "kgal", "impgal"}

_NAMED: dict[Measures, str] = {
    "generation": r"pv|solar|photovoltai\w+|generation",
    "gas": r"gas|(natural|nat)gas|gasmeter|mprn|erdgas|gaz|gaszähler|propane|lpg",
    "heat": r"heat|heatmeter|steam|thermal|btu|fernw(ä|ae?)rme|w(ä|ae?)rme|w(ä|ae?)rme(mengen)?zähler",
    "water": r"water|watermeter|wasser|wasserzähler|eau|agua",
}
# A "heat pump" or a "gas booster fan" runs on electricity, whatever else its name says.
_ELECTRIC_LOAD = (
    r"electric\w*|elec|mpan|strom|pumps?|fans?|compressors?|panel|trace|tracing|recovery|lights?|lighting|sockets"
)
# These say that it may well be something else, but not what.
_DOUBTFUL = r"boilers?|furnaces?|oil|diesel|fuel|lthw|chw|dhw|(chilled|hot) water(?! heater)|district (heating|cooling)"


def possible_measures(unit: str) -> tuple[Measures, ...]:
    """What a meter in this unit can measure."""
    return _BY_DIMENSION.get(parse_unit(unit).measures, _ELECTRICAL)


@lru_cache(maxsize=4096)
def plain_measures(unit: str, name: str) -> Measures | None:
    """What the unit and the name make plain, or None. Watts and watt-hours are electricity unless the name objects."""
    found = parse_unit(unit)
    amount = found.adds_up_to or found.name
    if amount in _BY_UNIT:
        return _BY_UNIT[amount]
    words = _words(name)
    possible = possible_measures(unit)
    is_electrical_unit = amount.endswith("Wh") or possible == _ELECTRICAL
    named = [each for each, pattern in _NAMED.items() if each in possible and _says(words, pattern)]
    if is_electrical_unit and _says(words, _ELECTRIC_LOAD) and "generation" not in named:
        return "electricity"
    if named:
        return named[0] if len(named) == 1 else None
    if is_electrical_unit:
        return None if possible != _ELECTRICAL and _says(words, _DOUBTFUL) else "electricity"
    return "water" if amount in _LIQUID_UNITS and not _says(words, "oil|diesel|fuel") else None


@lru_cache(maxsize=4096)
def is_only_assumed(unit: str, name: str) -> bool:
    """Whether it is taken for electricity only because nothing objects, although gas or heat often comes like this."""
    words, found = _words(name), parse_unit(unit)
    if plain_measures(unit, name) != "electricity" or "gas" not in possible_measures(unit):
        return False
    return not _says(words, _ELECTRIC_LOAD) and (not found.is_rate or _says(words, "heating|cooling"))


def as_submeter(unit: str, name: str, above: Measures | None) -> Measures | None:
    """Gas or heat, where the meter above measures that and nothing says that this one does not."""
    if above not in ("gas", "heat") or above not in possible_measures(unit) or _says(_words(name), _ELECTRIC_LOAD):
        return None
    return above if plain_measures(unit, name) == "electricity" else None


def _words(name: str) -> str:
    """Its words in lower case. A capital begins a new one, as in GasMeter."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))


def _says(words: str, pattern: str) -> bool:
    return re.search(rf"\b({pattern})\b", words) is not None
