"""A series model of format 1."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadtime_models.checkpoint.codec import Document
from leadtime_models.checkpoint.format1_table import DRIFT, features_of_pairs

_GRID = {"levels": [0.005, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.995]}
_WARP = {
    "straight": 1000.0,
    "headroom": 3.0,
    "log_offset": 0.02,
    "root_offset": 0.7,
    "spiky_deviations": 1.8,
    "spiky_spread": 0.12,
    "spiky_gain": 1.5,
    "sparse_spread": 0.5,
    "near_zero": 0.1,
    "own_spread": 1e9,
    "rank_scores": [],
    **dict.fromkeys(("rank_share", "rank_step", "rank_tails"), 0.0),
}
_SMOOTHING = {
    "level_variance": 1e4,
    "least_noise": 1e-4,
    "noise_prior_steps": 2.0,
    "tempering": 0.5,
    "fill_rounds": 6,
    "outlier": 3.5,
    "outlier_rounds": 2,
    "slow_steps": 12,
    "skips_gaps": False,
    **dict.fromkeys(("shift_threshold", "least_shift", "most_shifts", "fewest_for_shifts"), 0),
}
_FEATURES = {
    **dict.fromkeys(("other_quantile", "similar_effect", "similar_cells"), 0),
    "by_step": ["lags", "far_season", "lead", "known", "waves"],
    "by_window": ["changes", "scale", "past", "static"],
    "most_recent": 48,
    "quick_squash": False,
    "farthest_covariate": 30.0,
    **dict.fromkeys(("most_cycles", "analogs", "analog_memory", "analog_targets"), 0),
}
_ENCODERS = {"Residual": "residual", "Perceptron": "dense", "Recurrent": "lstm", "Convolutional": "cnn"}


def _cells(cells: Document) -> Document:
    return {"held": cells["numbers"], "codes": cells["codes"]}


def convert_series(model: Document, arrays: dict[str, NDArray[Any]]) -> Document:
    stored, watch = model["stored"], model["watch"]
    codes = np.arange(1, len(stored["began"]) + 1)
    spans = stored | {"ids": {"columns": stored["ids"]}, "codes": codes, "alignments": stored["anchors"]}
    steps = {role: _cells(stored[role]) for role in ("targets", "known", "past")}
    frame = stored | {"spans": spans, "ahead": 0, "steps": steps, "weights": None}
    frame["static"] = _cells(stored["static"])
    return model | {
        "features": features_of_pairs(model["features"]),
        "forecaster": _forecaster(_unpacked(model["forecaster"], arrays)),
        "launches": None,
        "groups": None,
        "stored": {"frame": frame, "began": stored["began"], "found_ended": None},
        "drift": watch | watch["own"] | {"reference": watch["reference"] | DRIFT},
    }


def _unpacked(value: Any, arrays: dict[str, NDArray[Any]]) -> Document:
    if isinstance(value, list):
        return [_unpacked(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[f"forecaster.{value['array']}"]
    items = {name: _unpacked(item, arrays) for name, item in value["items"].items()}
    return items | ({"class": value["class"]} if "class" in value else {})


def _forecaster(old: Document) -> Document:
    parts = {
        "smoothing": {"tag": "smoothing", "shapes": np.stack([one["baseline"] for one in old["blends"]])}
    }
    network, points = old["learners"]["network"], old["learners"]["points"]
    if network is not None:
        encoder = network["encoder"] | {"tag": _ENCODERS[network["encoder"]["class"]], "most_steps": 12}
        parts["network"] = network | {
            "tag": "network",
            "grid": _GRID,
            "encoder": encoder,
            "sizes": network["layout"],
            "widest": 4.0,
        }
    if points is not None and points["class"] == "Line":
        parts["points"] = points | {"tag": "linear"}
    elif points is not None:
        parts["points"] = {"tag": "trees", "trees": {"tag": "trees", "texts": [points["text"]]}}
    return {
        "grid": _GRID,
        "featurizer": _featurizer(old["reader"]),
        "parts": parts,
        "blends": [_blend(blend, parts) for blend in old["blends"]],
        "totals": [totals | {"grid": _GRID, "n_paths": 1024} for totals in old["totals"]],
        "zeros": [None] * len(old["totals"]),
    }


def _blend(old: Document, parts: Document) -> Document:
    medians = {name: old[name] for name in ("network", "points") if name in parts}
    spreads = {"network": old["network_shape"]} if "network" in parts else {}
    return (
        old
        | {"learned_steps": None, "low_mean": 1.0, "low_margin": 0.0}
        | {
            member: {"smoothing": 1 - sum(shares.values())} | shares
            for member, shares in (("median_weights", medians), ("spread_weights", spreads))
        }
    )


def _featurizer(old: Document) -> Document:
    for role in ("known", "past", "static"):
        old["covariates"][role]["farthest"] = _FEATURES["farthest_covariate"]
    return {
        "lookback": old["reach"] | {"analog_steps": 0, "thorough": False},
        "covariates": old["covariates"],
        "profiles": [habits | {"settings": _WARP, "rising": False} for habits in old["habits"]],
        "smoothers": [
            one | {"kernels": _kernels(one), "settings": _SMOOTHING, "log_priors": 0.0, "lasting": None}
            for one in old["smoothers"]
        ],
        "settings": _FEATURES,
        **{member: [None] * len(old["habits"]) for member in ("effects", "ranges")},
        "clock_shares": np.zeros((len(old["habits"]), 24), np.float32),
        "leaders": [],
    }


def _kernels(smoother: Document) -> Document:
    steps = smoother["steps"] + smoother["horizon"]
    kernels: list[dict[str, Any]] = [{"memory": 0}, {"memory": 10 * steps, "scale": 5 * steps}]
    kernels += [{"memory": memory} for memory in (1.5, 5, 16, 50) if 3 * memory < steps]
    kernels += [
        {"memory": memory, "scale": memory**2, "smooth": True} for memory in (3, steps / 5, 5 * steps)
    ]
    for period in smoother["periods"]:
        for width in [0.0] + [1.5] * (period >= 12) + [period / 8] * (period >= 24):
            memories = [None, 8 * period] + [1.5 * period] * (steps > 6 * period)
            kernels += [{"memory": memory, "period": period, "width": width} for memory in memories]
    return [{"scale": 1.0, "smooth": False, "period": 1, "width": 0.0} | kernel for kernel in kernels]
