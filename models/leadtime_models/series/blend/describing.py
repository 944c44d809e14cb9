"""What a version says of its forecaster."""

from __future__ import annotations

import numpy as np

from leadtime_models import presets
from leadtime_models.errors import listing
from leadtime_models.notices import Notice
from leadtime_models.report import PartScore
from leadtime_models.series.blend.weights import COMBINATION, SMOOTHING, Blend, ByPart, Outcomes
from leadtime_models.series.effects.effects import Effects
from leadtime_models.series.panel import Panel
from leadtime_models.series.time.calendar import holidays_of
from leadtime_models.series.time.grid import DAY, month_of


def event_sizes(effects: Effects | None) -> dict[str, float]:
    """Each one's pooled effect: a factor, or an amount for a target that may be negative."""
    if effects is None:
        return {}
    sizes = np.exp(effects.event_sizes[0]) if effects.multiplies else effects.event_sizes[0]
    return {event.name: size for event, size in zip(effects.events, sizes.tolist(), strict=True)}


def part_scores(blends: list[Blend], by_part: ByPart, outcomes: Outcomes) -> list[PartScore]:
    return [
        PartScore(
            name=name,
            weight=float(np.mean([blend.median_weights.get(name, 0) for blend in blends])),
            validation_error=outcomes.loss(Blend.alone(name, by_part).quantiles(by_part)),
        )
        for name in by_part
    ]


def leaning_warnings(parts: list[PartScore], panel: Panel) -> list[Notice]:
    plain = sum(part.weight for part in parts if part.name in (SMOOTHING, COMBINATION))
    if plain <= 0.5 or panel.n_series >= presets.Lookback.many_series:
        return []
    message = (
        f"Smoothing and plain forecasts make up {plain:.0%} of this forecast: on these series, "
        "validation gave too little reason to trust the other parts more. "
        "More or longer series would help."
    )
    return [Notice(code="leans_on_baseline", message=message)]


def holiday_warnings(panel: Panel) -> list[Notice]:
    country, periods = panel.calendar.country, panel.calendar.periods
    if country is None or periods is None:
        return []
    years = np.unique(month_of(periods.starts * DAY) // 12 + 1970).tolist()
    unknown = [year for year in years if not holidays_of(country, year)]
    message = (
        f"No holidays of {country!r} are known for {listing(unknown)}. Send them as a known_future column."
    )
    return [Notice(code="unknown_holidays", message=message)] if unknown else []
