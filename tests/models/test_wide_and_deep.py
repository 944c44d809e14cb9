"""Small requests for large models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from leadtime_models import train
from leadtime_models.kinds.cnn import Cnn
from leadtime_models.kinds.lstm import Lstm
from leadtime_models.learners.linear.solver import Moments, WideRows, choose_penalties, solve
from leadtime_models.series.parts.network.encoders import Convolutional, Recurrent


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_wide_rows_give_what_their_products_give(l1_ratio):
    random = np.random.default_rng(0)
    x, weights = random.normal(1, size=(45, 70)), random.uniform(0.5, 2, 45)
    y = x[:, :2] * [1, -2] + random.normal(size=(45, 2))
    fits = []
    for form in (Moments, WideRows):
        blocks = [form.of(x[at : at + 15], y[at : at + 15], weights[at : at + 15]) for at in (0, 15, 30)]
        fits.append(solve(blocks[0] + blocks[1], choose_penalties(blocks, l1_ratio), l1_ratio))
    assert_allclose(*fits, atol=1e-6)


def test_linear_on_a_wide_table_never_forms_the_square_of_its_columns(monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 300))).add_prefix("x").assign(shop=["a", "b"] * 40)
    frame["y"] = 3 * frame.x7 + 4 * (frame.shop == "a") + random.normal(size=80)
    monkeypatch.delattr(Moments, "of")
    model = train(frame, {"target": "y", "estimator": {"kind": "linear"}}).model
    truth = 3 * frame.x7 + 4 * (frame.shop == "a")
    assert np.corrcoef(model.predict(frame).values[:, 0], truth)[0, 1] > 0.95


@pytest.mark.parametrize(
    ("kind", "encoder"),
    [(Lstm(width=200, layers=3), Recurrent(200, 3, 0)), (Cnn(width=200), Convolutional(200, 3, 0))],
)
def test_a_kind_knows_the_size_of_its_encoder(kind, encoder):
    weights = encoder.initial_weights(4, (48, 1), np.random.default_rng(0))
    assert kind.encoder_parameters == pytest.approx(sum(each.size for each in weights.values()), rel=0.01)
