"""How often a series' `value` lies in the band of its step, on the `forecasts.csv` of one or more backtests.

python benchmarks/step_band.py backtest/forecasts.csv [MORE.csv ...] [--errors-last HOURS]
"""

import argparse
from datetime import timedelta
from pathlib import Path

import pandas as pd

from app.analysis.aggregation.step_band import ERRORS_LAST, step_band

STEPS = ("6h", "1D", "7D", "28D")
COLUMNS = ["actual", "expected", "lower", "upper"]


def score(forecasts: pd.DataFrame, step: str, errors_last: timedelta) -> dict[str, float]:
    """Scores one meter's rows."""
    interval = pd.to_datetime(forecasts.time, utc=True).diff().median()
    wall_clock = pd.to_datetime(forecasts.time.str[:19])
    steps = forecasts[COLUMNS].assign(count=1).groupby(wall_clock.dt.floor(step)).sum()
    band = step_band(steps, interval, errors_last)
    return {
        "held": steps.actual.between(band.value_lower, band.value_upper).mean(),
        "added-up edges held": steps.actual.between(steps.lower, steps.upper).mean(),
        "width against those": (band.value_upper - band.value_lower).sum() / (steps.upper - steps.lower).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--errors-last", type=lambda hours: timedelta(hours=float(hours)), default=ERRORS_LAST)
    options = parser.parse_args()
    meters = [rows for file in options.files for _, rows in pd.read_csv(file).dropna(subset=COLUMNS).groupby("meter")]
    for step in STEPS:
        scores = pd.DataFrame(score(rows, step, options.errors_last) for rows in meters)
        means = "; ".join(f"{name} {value:.3f}" for name, value in scores.mean().items())
        print(f"{step}, mean of {len(meters)} meters: {means}; held on the worst {scores.held.min():.3f}")


if __name__ == "__main__":
    main()
