"""Which training options each kind honours on series, and their defaults."""

from __future__ import annotations

from typing import Any

from leadtime_models.errors import InputError, listing
from leadtime_models.estimators.mlp.kind import Mlp
from leadtime_models.spec import Spec

NETWORKS = ("ensemble", "mlp", "lstm", "cnn")
POINT_LOSSES = {"boosting": ["mse", "mae", "huber"]}
BATCH_CELLS = 768  # windows x steps ahead


def resolve_learning(spec: Spec) -> Spec:
    """Fill in `training`, and refuse what the kind cannot honour on series."""
    kind = spec.estimator.kind
    if spec.training.penalties:
        raise InputError(
            "A series model cannot honour penalties. Leave them out, or leave out `horizon` to train a "
            "table model.",
            ("training", "penalties"),
        )
    if isinstance(spec.estimator, Mlp) and spec.estimator.head_activation != "identity":
        raise InputError(
            "A series model's head_activation must be 'identity'. Use `bounds` to confine its forecasts.",
            ("estimator", "head_activation"),
        )
    defaults = _network_defaults(spec) if kind in NETWORKS else spec.estimator.training_defaults(spec, 0)
    defaults.pop("penalties", None)
    spec = spec.model_copy(update={"training": spec.training.with_defaults(defaults, kind)})
    _check_loss(spec)
    return spec


def _network_defaults(spec: Spec) -> dict[str, Any]:
    return {
        "epochs": 60,
        "patience": 4,
        "batch_size": min(max(BATCH_CELLS // (spec.horizon or 1), 8), 256),
        "learning_rate": 3e-3,
        "weight_decay": 0.3,
        "optimizer": "adamw",
        "schedule": "constant",
        "loss": "quantile",
        "refit": spec.estimator.kind != "mlp",
        "max_seconds": None,
        "seed": 0,
    }


def _check_loss(spec: Spec) -> None:
    kind, loss, name = spec.estimator.kind, spec.loss, spec.loss.model_dump()["kind"]
    honoured = ["quantile"] if kind in NETWORKS else POINT_LOSSES.get(kind, ["mse"])
    if name in honoured and loss.level in (None, 0.5):
        return
    problem = f"On series, kind {kind!r} cannot honour this {name!r} loss. It takes {listing(honoured)}"
    if loss.level is None:
        raise InputError(f"{problem}. Leave `loss` out.", ("training", "loss"))
    raise InputError(
        f"{problem}, and learns every quantile at once. Leave `loss` out, and ask the forecast for the "
        f"quantile {loss.level:.4g}.",
        ("training", "loss"),
    )
