"""Leadtime's models, usable without the service.

Names load on first use. Only training, `MultiLayerPerceptron` and `load_mlp` import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leadtime_models.checkpoint.file import dumps as dumps
    from leadtime_models.checkpoint.file import load as load
    from leadtime_models.checkpoint.file import loads as loads
    from leadtime_models.checkpoint.module import load_mlp as load_mlp
    from leadtime_models.data.rows import RawRows as RawRows
    from leadtime_models.errors import CheckpointError as CheckpointError
    from leadtime_models.errors import InputError as InputError
    from leadtime_models.errors import TrainingError as TrainingError
    from leadtime_models.families import Model as Model
    from leadtime_models.learners.losses.base import BaseLoss as BaseLoss
    from leadtime_models.learners.networks.module import MultiLayerPerceptron as MultiLayerPerceptron
    from leadtime_models.learners.penalties.base import BasePenalty as BasePenalty
    from leadtime_models.learners.penalties.base import Prepared as Prepared
    from leadtime_models.monitor import Monitor as Monitor
    from leadtime_models.series.model import SeriesModel as SeriesModel
    from leadtime_models.spec import Spec as Spec
    from leadtime_models.table.model import Prediction as Prediction
    from leadtime_models.table.model import TableModel as TableModel
    from leadtime_models.workflows.compare.promotion import compare as compare
    from leadtime_models.workflows.resolve import resolve as resolve
    from leadtime_models.workflows.train import Trained as Trained
    from leadtime_models.workflows.train import train as train

_HOMES = {
    "checkpoint.file": ["dumps", "load", "loads"],
    "checkpoint.module": ["load_mlp"],
    "data.rows": ["RawRows"],
    "errors": ["CheckpointError", "InputError", "TrainingError"],
    "families": ["Model"],
    "learners.losses.base": ["BaseLoss"],
    "learners.penalties.base": ["BasePenalty", "Prepared"],
    "learners.networks.module": ["MultiLayerPerceptron"],
    "monitor": ["Monitor"],
    "series.model": ["SeriesModel"],
    "spec": ["Spec"],
    "table.model": ["Prediction", "TableModel"],
    "workflows.compare.promotion": ["compare"],
    "workflows.resolve": ["resolve"],
    "workflows.train": ["Trained", "train"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
