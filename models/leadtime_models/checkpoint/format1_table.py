"""A table model of format 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from leadtime_models.checkpoint.codec import Document

DRIFT = {"settings": {"most_rows": 10_000, "empty_weight": 2.0, "unseen_weight": 2.0, "highest_score": 1e6}}
_SPREAD = {"widest": 3.0, "farthest_input": 3.0, "flattening": 0.2}
_SCALER = {"limit": 1e6}
_LINK = {"largest_logarithm": 20.0}


def convert_table(model: Document) -> Document:
    encoder, intervals, baselines = model["encoder"], model["intervals"], model["baselines"]
    encoder["features"] = features_of_pairs(encoder["features"])
    for part in (intervals, intervals["spread"], baselines):
        part |= part.pop("own")
    for additive in (intervals["spread"]["from_inputs"], baselines["linear"]):
        additive["effects"] = _listed(additive.get("effects", {}))
    intervals["logits"] = np.linspace(-14, 14, 281)
    intervals["spread"]["settings"] = _SPREAD
    model["reference"] |= DRIFT
    model["explaining"] = {"predictions": 256, "most_backgrounds": 10, "centring_rows": 200, "seed": 0}
    series = np.arange(len(model["last_values"]["names"]))
    model["last_values"] |= {"series": series, "times": np.full(len(series), -1)}
    for holder in (model, model["predictor"], intervals["spread"], baselines):
        _add_limits(holder)
    model["predictor"] = _predictor(model["predictor"], model["spec"]["estimator"])
    return model


def features_of_pairs(pairs: list[list[str]]) -> Document:
    return [{"name": name, "type": type_} for name, type_ in pairs]


def _add_limits(holder: Document) -> None:
    for name, limits in (("scaler", _SCALER), ("units", _LINK)):
        if name in holder:
            holder[name] |= limits


def _predictor(old: Document, options: dict[str, Any]) -> Document:
    if options["kind"] == "ensemble":
        weights = dict(sorted(old["weights"].items()))  # the order of a sum shows in its last digits
        parts = {
            name: {"networks": _networks, "linear": _linear, "trees": _trees}[name](old[name])
            for name in weights
        }
        frame = old["frame"] | {
            "latest_era": old["frame"]["now"],
            "unanchored_spread": old["frame"]["blind_spread"],
        }
        normalizer = frame | {"level": frame, "largest_number": 1e100, "largest_input": 1e6}
        return {"tag": "ensemble", "normalizer": normalizer, "parts": parts, "weights": weights}
    if options["kind"] == "mlp":
        layers, bare = old["network"], {"bias": None, "projection": None}
        network = layers | {name: options[name] for name in ("encoder_activation", "head_activation")}
        network |= {
            "hidden": [bare | layer for layer in _listed(layers["encoder"])],
            "head": bare | layers["head"],
        }
        return old | {"tag": "mlp", "embeddings": _listed(old["embeddings"]), "network": network}
    if options["kind"] == "linear":
        return _linear(old)
    return old | old["gaps"] | {"tag": "table_trees", "trees": _trees(old["trees"])}


def _networks(old: Document) -> Document:
    networks = old | old["rest"] | _LINK | {"tag": "networks"}
    networks["expansion"]["soft_limit"] = 3.0
    return networks


def _linear(old: Document) -> Document:
    line = old | old["line"] | {"tag": "linear", "effects": _listed(old["effects"])}
    _add_limits(line)
    return line


def _trees(old: Document) -> Document:
    return {"tag": "trees", "texts": _listed(old)}


def _listed(by_place: dict[str, Any]) -> list[Any]:
    return [by_place[str(place)] for place in range(len(by_place))]
