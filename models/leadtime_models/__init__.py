"""Leadtime's models, usable without the service.

Names load on first use. Only training, and `MultiLayerPerceptron`, import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leadtime_models.checkpoint import dumps as dumps
    from leadtime_models.checkpoint import load as load
    from leadtime_models.checkpoint import loads as loads
    from leadtime_models.columns.rows import RawRows as RawRows
    from leadtime_models.defaults import resolve as resolve
    from leadtime_models.errors import CheckpointError as CheckpointError
    from leadtime_models.errors import InputError as InputError
    from leadtime_models.errors import TrainingError as TrainingError
    from leadtime_models.estimators.mlp.module import MultiLayerPerceptron as MultiLayerPerceptron
    from leadtime_models.models import Model as Model
    from leadtime_models.models import Trained as Trained
    from leadtime_models.models import compare as compare
    from leadtime_models.models import train as train
    from leadtime_models.monitor import Monitor as Monitor
    from leadtime_models.series_model import SeriesModel as SeriesModel
    from leadtime_models.spec import Spec as Spec
    from leadtime_models.table_model import Prediction as Prediction
    from leadtime_models.table_model import TableModel as TableModel

_HOMES = {
    "checkpoint": ["dumps", "load", "loads"],
    "columns.rows": ["RawRows"],
    "defaults": ["resolve"],
    "errors": ["CheckpointError", "InputError", "TrainingError"],
    "estimators.mlp.module": ["MultiLayerPerceptron"],
    "models": ["Model", "Trained", "compare", "train"],
    "monitor": ["Monitor"],
    "series_model": ["SeriesModel"],
    "spec": ["Spec"],
    "table_model": ["Prediction", "TableModel"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
