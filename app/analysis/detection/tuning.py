"""The one home of the detector's tuned values.

A meter's "level" is its mean reading over the last year, and its "mean day" is a day at that level. Its "like days"
are the working days, or the days off, of the last four weeks. A "sigma" is a standard deviation of the forecast's
error. `benchmarks/fit_detector.py` fits the `Bars` that have bounds, on any folder of meters.
"""

from typing import Literal

from pydantic import BaseModel, Field

from app.analysis.detection.sensitivity import Sensitivity


class Bars(BaseModel, frozen=True, extra="forbid"):
    """What a departure must reach to open an incident, or to keep one open."""

    # What matters. These say what a visit is worth, so they are chosen and not fitted.
    matters_days: float = Field(0.125, description="Mean days that a departure must add up to within a day")
    matters_kwh: float = Field(100, description="kWh of electricity that matter on a meter of any size")
    least_kwh: float = Field(8, description="kWh of electricity below which nothing matters")
    least_peak_kw: float = Field(5, description="kW by which a new peak must pass the old one")

    # Use that is too high. The bars are for a stretch of 24 hours, and fall with a power of the stretch's length.
    spread_bar: float = Field(1, ge=0.2, le=3, description="Sigmas")
    spread_decay: float = Field(0.4, ge=0.05, le=0.6, description="The power with which `spread_bar` falls")
    level_bar: float = Field(0.045, ge=0.02, le=0.5, description="Share of the level")
    level_decay: float = Field(0.2, ge=0.05, le=0.8, description="The power with which `level_bar` falls")
    swing_cap: float = Field(0.7, ge=0.5, le=4, description="Times the swing that stand in for the level, if less")
    busy_spread: float = Field(0.1, ge=0, le=0.4, description="Share of a working day's use above the floor")
    precedent: float = Field(0.4, ge=0, le=1, description="Share of the way from the forecast to like days' high end")
    habit_ratio: float = Field(1.3, ge=1.3, le=6, description="Times what the meter often adds above its band")
    season_ratio: float = Field(2, ge=1.1, le=4, description="Times recent use that the season must call for")
    start_ratio: float = Field(4, ge=2, le=10, description="The same, for heating to be coming on")
    creep_bar: float = Field(0.15, ge=0.08, le=0.6, description="Share of the level that a slow rise must reach")
    creep_spreads: float = Field(1, ge=0, le=4, description="Sigmas that a slow rise must reach")
    peak_ratio: float = Field(1.25, ge=1.05, le=2, description="Times the recent peak that makes a new one")
    room_to_grow: float = Field(1.1, ge=0.6, le=2, description="Times its worst so far that an open excess explains")
    lingering: float = Field(1, ge=0.3, le=1.3, description="Times the amount that matters, in a day, to stay open")

    # Use that is too low.
    floor_share: float = Field(0.7, ge=0.3, le=0.9, description="Share of the least that the meter ever uses")
    dip_share: float = Field(0.68, ge=0.4, le=0.8, description="Share of normal that is far below it")
    cold_celsius: float = Field(10, ge=4, le=14, description="A day's mean below which heating must run")

    def at(self, sensitivity: Sensitivity) -> "Bars":
        """These values, which are those of `normal`, at another sensitivity."""
        bars, amounts = TUNING.sensitivities[sensitivity]
        changes = {name: bars * getattr(self, name) for name in _BARS}
        changes |= {name: amounts * getattr(self, name) for name in _AMOUNTS}
        changes |= {name: 1 + bars * (getattr(self, name) - 1) for name in _RATIOS}
        return self.model_copy(update=changes)


_BARS = ("spread_bar", "level_bar", "creep_bar", "creep_spreads", "lingering")
_AMOUNTS = ("matters_days", "matters_kwh", "least_kwh", "least_peak_kw")
_RATIOS = ("peak_ratio", "floor_share", "dip_share")


class DetectorTuning(BaseModel, frozen=True, extra="forbid"):
    bars: Bars = Bars()
    sensitivities: dict[Sensitivity, tuple[float, float]] = Field(
        {"low": (1.4, 2), "normal": (1, 1), "high": (0.65, 0.1)}, description="Times the bars, and times the amounts"
    )
    nothing_share: float = Field(0.1, description="Of the level, or of normal: a reading that is next to nothing")
    mostly_share: float = Field(0.7, description="Of an amount: most of it")
    fewest_ticks: float = Field(2.5, description="Of the meter's finest step, since a pulse may come an interval late")

    # What is ordinary for a meter.
    like_quantiles: tuple[float, ...] = Field((0.1, 0.5, 0.85), description="Like days' low end, middle and high end")
    season_quantiles: tuple[float, ...] = Field((0.1, 0.5, 0.8), description="The same, of the days of a season")
    extreme_quantile: float = Field(0.96, description="Of four weeks, so that one wild day does not count")
    often_quantile: float = Field(0.89, description="Of four weeks: on four days")
    floor_quantile: float = Field(0.02, description="Of the year's days, at each hour")
    peak_quantile: float = Field(0.99, description="Of the year's readings")
    busy_quantile: float = Field(0.75, description="Of days, for a busy one")
    day_off_contrast: float = Field(0.25, description="Share by which a day off must lie below a working day")
    season_days: tuple[int, int] = Field((7, 21), description="Before and after this date last year")
    knot_quantiles: tuple[float, ...] = Field((0.04, 0.2, 0.4, 0.6, 0.8, 0.96), description="Of days' temperatures")
    as_warm_share: float = Field(0.15, description="Of the year's days: those that count as equally warm")
    fewest_days: int = Field(5, description="To know a season, or how use follows the temperature")
    seasonal_ratio: float = Field(4, description="Times more use at one end of the year's temperatures")
    sun_correlation: float = Field(0.8, description="Of a generator's readings with the sunshine")
    held_level_days: int = Field(5, description="Before an incident, that set the level which it holds")
    held_reach_celsius: float = Field(12, description="How far a held expectation follows the temperature")
    slope_errors: float = Field(3, description="Standard errors at which a slope with the temperature counts half")

    # Evidence.
    stretch_hours: tuple[float, ...] = Field((0.25, 1, 3, 6, 12, 24, 48, 96), description="To average an excess over")
    cold_days: int = Field(10, description="At least as cold, for a meter in its first year to know such weather")
    first_year_rise: float = Field(1.3, description="Times like days' use, for first heating to be coming on")
    first_term_share: float = Field(0.35, description="Of four weeks' working days: open, for term to be known")
    first_year_reach: float = Field(100, description="Times the peak so far, beyond which that is no season")
    warm_up_hours: float = Field(6, description="The shortest stretch on a heating meter")
    least_spread_share: float = Field(0.01, description="Of the level, so that no interval weighs without bound")
    onset_share: float = Field(0.4, description="Of its present size, at which a departure began")
    creep_hours: float = Field(72, description="For which a slow rise must have shown")
    creep_hours_share: float = Field(0.8, description="Of those. A term that begins raises the days, not the nights")
    creep_onset_share: float = Field(0.15, description="Of its present size, at which a slow rise began")
    creep_ages_days: tuple[int, int] = Field((9, 33), description="Of the like days that it is compared with")
    outage_share: float = Field(0.25, description="Of the amount that matters, since it stops fridges and alarms")
    dip_edge_shares: tuple[float, float] = Field((0.1, 0.4), description="Of its depth, in its first and last hour")
    dip_sigmas: float = Field(1.5, description="A dip's least depth")
    scaled_shares: tuple[float, float] = Field((0.2, 0.58), description="Of normal, by day and night: a lost ratio")
    yield_times: float = Field(3, description="Times the amount that matters, since sunshine is known only roughly")
    at_work_share: float = Field(0.5, description="Of the way from a day off to a working day: people are in")
    witness_hours: float = Field(2, description="Of the working day that another meter needs to tell that")
    shut_share: float = Field(0.25, description="Of that way, for a day that looks closed")

    # A faulty meter.
    stuck_hours: float = Field(6, description="The shortest run of one value")
    stuck_readings: int = Field(4, description="The same, and the fewest readings that show a wrong factor")
    stuck_chance: float = Field(1e-6, description="Of so many repeats in health, were they independent")
    stuck_ratio: float = Field(1.5, description="Times its longest run in health")
    coarse_share: float = Field(0.2, description="Of its readings that a coarse meter or a constant load repeats")
    astray_hours: float = Field(2, description="For which the forecast must have left a coarse meter's value")
    gross_ratio: float = Field(50, description="Times normal and the year's peak, which no load comes to")
    wrong_ratios: tuple[float, float] = Field((1.4, 5), description="The least on a load, and where weather rules")
    misfit_share: float = Field(0.15, description="Of normal: how far the readings may be from it, once corrected")
    better_fit_share: float = Field(0.6, description="Of the error that an added load leaves: what a factor may")

    # An incident's course.
    brief_hours: float = Field(3, description="Of a dip, and of the normal use that ends a brief fault")
    normal_hours: float = Field(26, description="That end any other, so that a nightly fault stays open")
    restored_share: float = Field(0.25, description="Of normal: what must have come back for a drop to be over")
    daylight_hours: float = Field(10, description="The same for a generator, whose nights do not count")
    named_days: int = Field(8, description="For which its kind follows the evidence")
    size_quantile: float = Field(0.6, description="Of its first evidence: its size")
    creep_gap_days: int = Field(3, description="Within which a slow rise is an ended excess going on")
    remembered_days: int = Field(8, description="After its end, in which the same fault is the same incident")
    next_chance_days: int = Field(4, description="In which the next like day comes, across a long weekend")
    soon_hours: float = Field(12, description="After its end, in which it can return at any hour")
    like_size_ratio: float = Field(2, description="Between the sizes of one fault's occasions")
    plain_sigmas: float = Field(3, description="At which it is back although the forecast has come to expect it")
    naming_shares: tuple[float, ...] = Field((0.1, 0.4, 0.7), description="Some, much and most of an excess")
    spike_hours: float = Field(2, description="The longest excess that is called a spike")
    all_day_hours: float = Field(20, description="The shortest that is called a raised baseload")
    growth_ratios: tuple[float, float] = Field((1.08, 1.6), description="Of a creep: in each quarter, and in all")

    # A silent meter.
    patience_hours: float = Field(3, description="The least wait for a reading")
    lag_ratio: float = Field(1.25, description="Times its usual lag, on top of that")
    always_read_share: float = Field(0.95, description="Of its intervals, on a meter that has no hours of rest")
    fewest_days_read: int = Field(3, description="In a week that shows its hours of rest")

    # What people are told. Amounts are in kWh of electricity, by the cautious figure.
    priority_kwh: dict[Literal["high", "medium"], tuple[float, float]] = Field(
        {"high": (100, 1000), "medium": (10, 100)}, description="So far, and in a week or so far"
    )
    urgent_outage_kwh: float = Field(10, description="Lost in an outage, by the best figure")
    occasions_apart_hours: float = Field(6, description="Of normal use that part two occasions")
    even_share: float = Field(0.2, description="Of a rate: if it strays by more, it is called an average")
    pause_share: float = Field(0.3, description="Of its mean rate, below which an excess has paused")
    unbroken_share: float = Field(0.9, description="Of its time without a pause, to be priced for every hour")
    submeter_share: float = Field(0.6, description="Of an excess that a submeter must have to be named")
    explained_share: float = Field(0.75, description="Of an excess that a reason must account for")
    occupancy_quantiles: tuple[float, float] = Field((0.1, 0.95), description="An empty and a full building")
    surprise_celsius: float = Field(2, description="By which the weather must differ from its forecast")


TUNING = DetectorTuning()
