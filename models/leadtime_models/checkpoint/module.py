"""A checkpoint of the `mlp` kind as a torch module."""

import os
from typing import Any

import numpy as np
import torch
from torch import nn

from leadtime_models.checkpoint.file import load
from leadtime_models.errors import CheckpointError
from leadtime_models.learners.networks.module import MultiLayerPerceptron
from leadtime_models.table.mlp.predictor import MlpPredictor
from leadtime_models.table.model import TableModel


class TrainedPerceptron(MultiLayerPerceptron):
    """From unscaled features in the version's order, each category as its code, to its predictions."""

    centre: torch.Tensor
    factor: torch.Tensor
    fill: torch.Tensor
    target_centre: torch.Tensor
    target_scale: torch.Tensor
    bounds: torch.Tensor

    def __init__(self, model: TableModel, predictor: MlpPredictor) -> None:
        network, scaler, units = predictor.network, predictor.scaler, predictor.units
        options = model.spec.estimator.model_dump(exclude={"kind"})
        super().__init__(len(network.hidden[0].weight), n_outputs=len(model.targets), **options)
        self.take_weights({name: torch.tensor(array) for name, array in network.arrays().items()})
        self.embeddings = nn.ParameterList(torch.tensor(table) for table in predictor.embeddings)
        constants = {
            "centre": scaler.centre,
            "factor": scaler.factor,
            "fill": scaler.fill,
            "bounds": model.bounds,
        }
        for name, array in (constants | {"target_centre": units.centre, "target_scale": units.scale}).items():
            self.register_buffer(name, torch.tensor(array))
        self._model, self._link, self._limit = model, units.link, scaler.limit
        # The network reads the numbers first.
        self._order = np.argsort([feature.type == "category" for feature in model.features], kind="stable")

    def inputs(self, rows: Any) -> torch.Tensor:
        """[rows, features] in float64, from a DataFrame or an Arrow table."""
        inputs = self._model.encode(rows)
        return torch.tensor(np.hstack([inputs.numbers, inputs.codes])[:, self._order.argsort()])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        numbers, codes = x[..., self._order].tensor_split([len(self.centre)], -1)
        scaled = ((numbers - self.centre) * self.factor).clamp(-self._limit, self._limit)
        scaled = torch.where(numbers.isnan(), self.fill, scaled).to(self.fill.dtype)
        looked_up = [
            table[column] for table, column in zip(self.embeddings, codes.long().unbind(-1), strict=True)
        ]
        outputs = self._link(super().forward(torch.cat([scaled, *looked_up], -1)))
        predictions: torch.Tensor = (outputs * self.target_scale + self.target_centre).clamp(*self.bounds)
        return predictions.to(x.dtype) if x.is_floating_point() else predictions


def load_mlp(path: str | os.PathLike[str]) -> TrainedPerceptron:
    """A downloaded checkpoint as a `MultiLayerPerceptron`, in `eval()` mode."""
    model = load(path)
    if not (isinstance(model, TableModel) and isinstance(model.predictor, MlpPredictor)):
        raise CheckpointError(
            f"Only a table model of kind 'mlp' is one perceptron, and this is a {model.tag} model of kind "
            f"{model.spec.estimator.kind!r}. Use leadtime_models.load."
        )
    return TrainedPerceptron(model, model.predictor).eval()
