"""One plain sentence on whether a model beats its baselines. A gain that could be chance is not claimed."""

import math
from typing import Protocol

from leadtime_models.report import Verdict

_SURE = 1.8  # standard errors
_LEAST_GAIN = 0.01
_PLAIN_GAIN = 0.5  # needs no test, which a few huge baseline errors could make fail
_NAMES = {
    "mean": "the mean",
    "last_value": "the last value known",
    "naive": "the last value",
    "seasonal_naive": "the value a season ago",
    "linear": "a linear fit",
    "equal_weight": "equal weights",
}


class Measure(Protocol):
    """What a verdict needs to know of a loss."""

    @property
    def title(self) -> str: ...

    @property
    def squared(self) -> bool: ...


def error_verdict(
    loss: Measure, own: float, baselines: dict[str, float], best: str, certainty: float, against_mean: float
) -> Verdict:
    """From the model's loss and the baselines'. `certainty` is of its gain on the best of them."""
    ratio, to_mean = (_ratio(loss, own, baselines[name]) for name in (best, "mean"))
    beats, rival = _is_gain(ratio, certainty), f"the best baseline, {_NAMES[best]}"
    error = f"its {loss.title} is {_gap(ratio)}"
    if beats:
        summary = f"Beats every baseline: {error} that of {rival}."
    elif not _is_gain(to_mean, against_mean):
        summary = f"Shows no skill beyond the mean: {error} that of {rival}."
    elif ratio < 1:
        summary = f"Does not clearly beat {rival}: {error} that one's, which could be chance."
    else:
        summary = f"Does not beat {rival}: {error} that one's."
    return Verdict(beats_baselines=beats, best_baseline=best, ratio=ratio, summary=summary)


def trading_verdict(loss: Measure, own: float, best: str, theirs: float, certainty: float) -> Verdict:
    """Trading losses are negated scores, of either sign, so they have no ratio."""
    beats = own < theirs and certainty > _SURE
    scores = (
        f"its {loss.title} is {-own:.3f}, against {0.0 - theirs:.3f} for the best baseline, {_NAMES[best]}"
    )
    if beats:
        summary = f"Beats every baseline: {scores}."
    elif own < theirs:
        summary = f"Does not clearly beat the baselines: {scores}, a gain that could be chance."
    else:
        summary = f"Does not beat the baselines: {scores}."
    return Verdict(beats_baselines=beats, best_baseline=best, ratio=None, summary=summary)


def _ratio(loss: Measure, own: float, theirs: float) -> float:
    if not theirs > 0:
        return math.inf if own > 0 else 1.0
    return math.sqrt(own / theirs) if loss.squared else own / theirs


def _is_gain(ratio: float, certainty: float) -> bool:
    return (ratio < 1 - _LEAST_GAIN and certainty > _SURE) or (ratio < _PLAIN_GAIN and certainty > 1)


def _gap(ratio: float) -> str:
    if not ratio < 1000:
        return "far above"
    if ratio >= 2:
        return f"{ratio:.1f} times"
    if abs(ratio - 1) < 0.0005:
        return "the same as"
    return f"{abs(ratio - 1):.1%} {'below' if ratio < 1 else 'above'}"
