"""The options that a search varies. A kind is searched over whichever of them it has."""

from collections.abc import Callable
from typing import Any

from optuna import Trial

from leadtime_models.workflows.search.plan import Json, Start

Suggest = Callable[[Trial, str, Any], Any]


def _around(factor: float) -> Suggest:
    def suggest(trial: Trial, name: str, default: float) -> float:
        value = (
            trial.suggest_float(name, default / factor, default * factor, log=True) if default else default
        )
        return max(2, round(value)) if isinstance(default, int) else float(f"{value:.3g}")

    return suggest


def _between(low: float, high: float) -> Suggest:
    return lambda trial, name, _: round(trial.suggest_float(name, low, high), 2)


def _layers(trial: Trial, name: str, _: Any) -> list[int]:
    return [2 ** trial.suggest_int(f"{name}.width", 5, 8)] * trial.suggest_int(f"{name}.depth", 1, 3)


def _shrinkage(trial: Trial, name: str, _: Any) -> float:
    return round(trial.suggest_float(name, 0.1, 100, log=True), 1)


SPACE: dict[str, dict[str, Suggest]] = {
    "estimator": {
        "n_latent": _layers,
        "width": _around(2),
        "dropout_p": _between(0, 0.5),
        "l1_ratio": _between(0, 1),
        "n_leaves": _around(4),
        "min_leaf_rows": _around(5),
        "feature_fraction": _between(0.3, 1),
        "l2": _shrinkage,
    },
    "training": {"learning_rate": _around(3), "weight_decay": _around(10)},
}


def suggest_spec(trial: Trial, start: Start) -> Json:
    spec = dict(start.given)
    for member, options in SPACE.items():
        defaults, fixed = start.resolved[member], start.given[member]
        spec[member] = fixed | {
            option: suggest(trial, f"{start.kind}.{option}", defaults[option])
            for option, suggest in options.items()
            if defaults.get(option) is not None and option not in fixed
        }
    return spec
