"""One scale for costs in any currency, and for amounts that have no price. It orders lists, and is never shown.

No exchange rate is needed: a currency is worth what it buys, going by the tariffs that are written in it.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from app.analysis.detection.settings import worth_in_kwh
from app.analysis.measures import Measures
from app.analysis.tariff import Tariff

RANK_OF_A_KWH = 0.15
_A_WEEK = pd.date_range("2024-01-01", periods=7 * 24, freq="h")


def rank_of_amount(amount: float, unit: str, measures: Measures | None) -> float:
    """Ranks an amount without a price as the electricity that would cost about as much."""
    return amount * (worth_in_kwh(unit, measures) or 1) * RANK_OF_A_KWH


def currency_weights(tariffs: Iterable[tuple[Measures | None, Tariff]]) -> dict[str, float]:
    """What to multiply a cost in each currency by, to rank it. A tariff without a `per` is taken to be per kWh.

    A weight is a power of two. So an ordinary change of price leaves it alone, and it gives no site's price away.
    """
    electricity: dict[str, list[float]] = defaultdict(list)
    others: dict[str, list[float]] = defaultdict(list)
    for measures, tariff in tariffs:
        price = tariff.price or tariff.on(date.max).prices(_A_WEEK).mean()
        if price > 0 and (kwh := worth_in_kwh(tariff.per or "kWh", measures)):
            (electricity if measures == "electricity" else others)[tariff.currency].append(
                np.log2(price) - np.log2(kwh)
            )
    exponents = {code: np.log2(RANK_OF_A_KWH) - np.median(logs) for code, logs in (others | electricity).items()}
    return {code: float(2 ** exponent.round().clip(-40, 40)) for code, exponent in exponents.items()}
