import numpy as np
import pandas as pd
import pytest
import torch

from leadtime_models import CheckpointError, MultiLayerPerceptron, dumps, load_mlp, train
from leadtime_models.learners.networks.perceptron import Perceptron
from tests.models.planted import curved, fit, inputs, predict


def test_46_inputs_two_layers_of_128_and_one_target_have_22657_parameters():
    frame, _ = inputs(50, [*map(str, range(46)), "y"])
    model = fit(frame, estimator={"n_latent": [128, 128]}, training={"epochs": 1})
    module = MultiLayerPerceptron(46, [128, 128], 1, fit_encoder_intercept=True)
    assert model.report.n_parameters == sum(weight.numel() for weight in module.parameters()) == 22_657


def test_the_module_is_an_encoder_and_a_head_with_dropout_only_in_training():
    module, x = MultiLayerPerceptron(4, 16, 3, dropout_p=0.5), torch.randn(5, 4)
    assert not torch.equal(module(x), module(x))
    module.eval()
    assert module.encoder(x).shape == (5, 16)
    assert torch.equal(module(x), module.head(module.encoder(x)))
    assert not module.encoder(torch.zeros(1, 4)).any()


@pytest.mark.parametrize(
    "options",
    [{"dropout_p": 0.6}, {"encoder_activation": "identity"}, {"head_activation": "gelu"}, {"n_latent": []}],
)
def test_the_module_refuses_what_it_cannot_be(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MultiLayerPerceptron(**{"n_inputs": 2, "n_latent": 2, "n_outputs": 1} | options)


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    ("encoder", "head", "intercept"),
    [("tanh", "identity", True), ("relu", "sigmoid", False), ("sigmoid", "tanh", True)],
)
def test_training_and_serving_compute_what_the_module_does(encoder, head, intercept, skip):
    module, x = (
        MultiLayerPerceptron(3, [8, 8, 5], 2, encoder, head, intercept, intercept, 0, skip),
        torch.randn(6, 3),
    )
    weights = module.bare_weights()
    training = Perceptron.from_arrays(weights, encoder, head, skip)
    serving = Perceptron.from_arrays(
        {name: weight.numpy() for name, weight in weights.items()}, encoder, head, skip
    )
    assert torch.allclose(training(x), module(x), atol=1e-6)
    assert np.allclose(serving(x.numpy()), module(x).detach().numpy(), atol=1e-6)
    assert sum("projection" in name for name in weights) == 2 * skip


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_with_no_intercepts_a_row_of_zeros_predicts_zero(activation):
    frame = curved().assign(a=lambda rows: rows.a + 5, y=lambda rows: rows.y + 20)
    options = {"fit_encoder_intercept": False, "fit_head_intercept": False, "encoder_activation": activation}
    model = fit(frame, estimator=options, bounds=[None, None])
    assert predict(model, pd.DataFrame({"a": [0], "b": [0]})) == 0


@pytest.mark.parametrize(("head", "low", "high"), [("sigmoid", 0, 1), ("tanh", -1, 1), ("relu", 0, np.inf)])
def test_a_head_activation_bounds_the_prediction_itself(head, low, high):
    frame = curved().assign(y=lambda rows: (0.5 + 0.2 * rows.b).clip(0, 1))
    model = fit(frame, estimator={"head_activation": head})
    extremes = model.predict(pd.DataFrame({"a": 0, "b": [-1000, 1000]}), [0.01, 0.99])
    assert model.spec.bounds is None
    assert all(low <= value <= high for value in np.ravel([extremes.values, *extremes.quantiles.values()]))
    assert model.report.metrics["validation"]["r2"] > 0.9


def test_a_category_with_many_values_is_learnt_through_an_embedding():
    frame, random = inputs(3000)
    item, effects = random.integers(200, size=3000), random.normal(size=200)
    model = fit(
        frame.assign(item=item, y=effects[item] + 0.1 * random.normal(size=3000)),
        categorical=["item"],
        training={"epochs": 5},
    )
    assert model.report.metrics["validation"]["r2"] > 0.9


@pytest.mark.parametrize(
    ("estimator", "loss"),
    [({"skip_connections": True, "n_latent": [9, 9]}, "mse"), ({"dropout_p": 0.3}, "poisson")],
)
def test_a_checkpoint_loads_as_the_torch_module_in_one_call(tmp_path, estimator, loss):
    frame = (
        curved(200)
        .eval("y = abs(y)")
        .assign(shop=list("uvwx") * 50, item=[f"i{k % 100}" for k in range(200)])
    )
    frame["b"] = frame.b.where(frame.index % 7 > 0)
    training = {"epochs": 2, "loss": loss}
    model = fit(frame, estimator=estimator, training=training, features=["shop", "a", "item", "b"])
    (path := tmp_path / "model.safetensors").write_bytes(dumps(model))
    module = load_mlp(path)
    assert isinstance(module, MultiLayerPerceptron)
    x = module.inputs(frame).requires_grad_()
    np.testing.assert_array_equal(x[:, 1].detach(), frame.a)
    np.testing.assert_allclose(module(x).detach(), model.predict(frame).values, rtol=1e-4, atol=1e-5)
    module(x).sum().backward()
    assert x.grad[:, 1].any() and all(weight.grad.isfinite().all() for weight in module.parameters())


def test_another_kind_does_not_load_as_a_module(tmp_path):
    model = train(curved(50), {"target": "y", "estimator": {"kind": "linear"}}).model
    (path := tmp_path / "model.safetensors").write_bytes(dumps(model))
    with pytest.raises(CheckpointError, match="kind 'linear'"):
        load_mlp(path)
