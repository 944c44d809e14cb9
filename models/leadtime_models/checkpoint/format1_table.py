"""A table model of format 1."""

from __future__ import annotations

from typing import Any

from leadtime_models.checkpoint.codec import Document


def convert_table(model: Document) -> Document:
    encoder, intervals, baselines = model["encoder"], model["intervals"], model["baselines"]
    encoder["features"] = features_of_pairs(encoder["features"])
    for part in (intervals, intervals["spread"], baselines):
        part |= part.pop("own")
    for additive in (intervals["spread"]["from_inputs"], baselines["linear"]):
        additive["effects"] = _listed(additive.get("effects", {}))
    model["predictor"] = _predictor(model["predictor"], model["spec"]["estimator"])
    return model


def features_of_pairs(pairs: list[list[str]]) -> Document:
    return [{"name": name, "type": type_} for name, type_ in pairs]


def _predictor(old: Document, options: dict[str, Any]) -> Document:
    if options["kind"] == "ensemble":
        weights = dict(sorted(old["weights"].items()))  # the order of a sum shows in its last digits
        parts = {
            name: {"networks": _networks, "linear": _linear, "trees": _trees}[name](old[name])
            for name in weights
        }
        normalizer = old["frame"] | {"level": old["frame"]}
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
    return old | old["rest"] | {"tag": "networks"}


def _linear(old: Document) -> Document:
    return old | old["line"] | {"tag": "linear", "effects": _listed(old["effects"])}


def _trees(old: Document) -> Document:
    return {"tag": "trees", "texts": _listed(old)}


def _listed(by_place: dict[str, Any]) -> list[Any]:
    return [by_place[str(place)] for place in range(len(by_place))]
