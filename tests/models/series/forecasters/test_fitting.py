"""Every kind of series model, from a table to numbers."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_limits

from leadtime_models import Spec, dumps, resolve, train
from leadtime_models.checkpoint.codec import Decoder, encode
from leadtime_models.checkpoint.file import NARROWED
from leadtime_models.errors import InputError
from leadtime_models.monitor import Silent
from leadtime_models.series.blend.fitting import fit_forecaster
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.data.prepare import prepare
from leadtime_models.series.features.formulas import squash
from leadtime_models.series.features.samples import WindowSample
from leadtime_models.series.features.windows import WindowInputs
from leadtime_models.series.parts.combination import Combination

KINDS = ["ensemble", "mlp", "linear", "boosting", "forest", "lstm", "cnn"]
LEVELS = (0.01, 0.1, 0.49, 0.5, 0.51, 0.9, 0.99)
HORIZON = 6
SHOPS = {"series": "shop", "known_future": ["promo", "weather"], "static": ["size"]}


def table_of(values, freq="MS", **columns):
    """From [series, steps] arrays."""
    count, steps = values.shape
    times = np.tile(pd.date_range("2012-01-01", periods=steps, freq=freq), count)
    flat = {name: np.broadcast_to(column, values.shape).ravel() for name, column in columns.items()}
    rows = {"shop": np.repeat(1000 + np.arange(count), steps).astype(str), "time": times, "y": values.ravel()}
    return pa.Table.from_pandas(pd.DataFrame(rows | flat), preserve_index=False)


@cache
def shops():
    """A promotion works only in the sun, which no straight regression can tell."""
    random = np.random.default_rng(0)
    shape = (24, 72)
    promo, sunny = random.random((2, *shape)) < 0.4
    size = random.uniform(50, 500, (24, 1))
    season = 0.3 * np.sin(np.arange(72) * np.pi / 6)
    values = size * np.exp(season + 0.6 * promo * sunny + random.normal(0, 0.05, shape))
    values[random.random(shape) < 0.02] = np.nan
    weather = np.where(sunny, "sun", "rain")
    return table_of(values, promo=promo, weather=weather, size=size, visits=random.normal(size=shape))


def fitted_to(table, **options):
    spec = resolve(
        Spec(
            **{"target": "y", "horizon": HORIZON, "series": "shop", "estimator": {"kind": "ensemble"}}
            | options
        ),
        table,
    )
    prepared = prepare(table, spec)
    with threadpool_limits(1):
        return prepared, fit_forecaster(prepared.panel, prepared.split, spec, spec.estimator, Silent())


def quickly(kind):
    options = {"kind": kind, "n_trees": 10} if kind == "forest" else {"kind": kind}
    epochs = {"linear": None, "forest": None, "boosting": 60}.get(kind, 6)
    return {"estimator": options, "training": {"epochs": epochs}}


@cache
def fitted_kind(kind):
    return fitted_to(shops(), **SHOPS, **quickly(kind))


def on_validation(prepared, forecaster, horizon=HORIZON, panel=None):
    split = prepared.split
    return forecaster.predict(
        panel or prepared.panel, split.series, split.origins, LEVELS, horizon, totals=True
    )


def validation_values(prepared):
    panel, split = prepared.panel, prepared.split
    return panel.targets[panel.rows_ahead(split.series, split.origins, panel.horizon)]


def from_the_end(prepared, forecaster):
    panel = prepared.panel
    return forecaster.predict(panel, np.arange(panel.n_series), panel.lengths, LEVELS, panel.horizon, True)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_accurate_ordered_and_calibrated_forecasts(kind):
    prepared, fitted = fitted_kind(kind)
    forecast, actual = on_validation(prepared, fitted.held_out), validation_values(prepared)
    seen = ~np.isnan(actual)
    assert np.abs(forecast.mean / actual - 1)[seen].mean() < (0.17 if kind == "linear" else 0.11)
    assert (np.diff(forecast.quantiles) >= 0).all() and (np.diff(forecast.total_quantiles) >= 0).all()
    inside = (actual >= forecast.quantiles[..., 1]) & (actual <= forecast.quantiles[..., -2])
    assert inside[seen].mean() == pytest.approx(0.8, abs=0.13)
    assert 1 <= fitted.best_epoch <= len(fitted.epochs) and fitted.served.n_parameters > 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_forecaster_a_lone_window_and_a_shorter_horizon_agree(kind):
    prepared, fitted = fitted_kind(kind)
    whole, split = on_validation(prepared, fitted.served), prepared.split
    loaded = Decoder(NARROWED).decode(Forecaster, encode(fitted.served))
    np.testing.assert_array_equal(on_validation(prepared, loaded).quantiles, whole.quantiles)
    np.testing.assert_allclose(on_validation(prepared, loaded, 2).quantiles, whole.quantiles[:, :2])
    lone = loaded.predict(prepared.panel, split.series[3:4], split.origins[3:4], LEVELS, HORIZON)
    np.testing.assert_allclose(lone.quantiles[0], whole.quantiles[3], rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_held_out_weights_know_nothing_of_the_validation_values(kind):
    prepared, _ = fitted_kind(kind)
    panel, split = prepared.panel, prepared.split
    steps = np.arange(len(panel.targets)) - np.repeat(panel.offsets[:-1], np.diff(panel.offsets))
    late = (steps >= np.repeat(split.train_ends, np.diff(panel.offsets)))[:, None]
    changed = replace(panel, targets=np.where(late, 1000 * panel.targets, panel.targets))
    options = {"linear": {}, "forest": {}}.get(kind, {"epochs": 1})
    spec = prepared.spec.with_training(refit=False, **options)
    if kind == "linear":
        spec = spec.model_copy(update={"estimator": spec.estimator.model_copy(update={"alpha": 0.01})})
    with threadpool_limits(1):
        first, second = (
            fit_forecaster(one, split, spec, spec.estimator, Silent()).held_out for one in (panel, changed)
        )
    np.testing.assert_equal(encode(first.featurizer), encode(second.featurizer))
    for name, part in first.parts.items():
        if (kind, name) != ("ensemble", "trees"):  # validation chooses how many trees
            np.testing.assert_equal(encode(part), encode(second.parts[name]), name)


def test_the_default_trusts_its_learners_where_they_are_right():
    _, fitted = fitted_kind("ensemble")
    shares = {part.name: part.weight for part in fitted.parts}
    assert shares["smoothing"] < 0.3 and sum(shares.values()) == pytest.approx(1)
    assert fitted.weights == "blend" and not fitted.warnings


def test_the_combination_learns_its_weights_and_keeps_the_usual_ones_on_little_evidence():
    random = np.random.default_rng(0)
    distances = random.normal(size=(500, 4, 2)).astype(np.float32)
    inputs = WindowInputs(squash(distances), np.ones((500, 4)), *np.zeros((4, 500, 1)))
    ones = np.ones((500, 4))
    examples = WindowSample(inputs, 0.5 * distances[..., 1], ones, -np.inf * ones, ones[:, 0], 0, [])
    usual = Combination(np.arange(2), np.array([0.2, 0, 0.2, 0], np.float32))
    sure, unsure = (usual.fitted(examples, windows).quantiles(inputs)[..., 0] for windows in (1e4, 0.1))
    np.testing.assert_allclose(sure, examples.errors, atol=0.02)
    np.testing.assert_allclose(unsure, 0.2 * distances[..., 0], atol=0.05)


def test_one_short_series_leans_on_smoothing_and_says_so():
    steps = np.arange(46)
    truth = 100 + steps + 20 * np.sin(steps * np.pi / 6)
    prepared, fitted = fitted_to(table_of(truth[None, :40] + np.random.default_rng(0).normal(0, 1, 40)))
    assert [notice.code for notice in fitted.warnings] == ["leans_on_baseline"]
    np.testing.assert_allclose(from_the_end(prepared, fitted.served).mean[0, :, 0], truth[40:], rtol=0.05)


@pytest.mark.parametrize("kind", ["ensemble", "linear", "forest", "cnn"])
@pytest.mark.parametrize(
    "values",
    [[9, 7, 5, 3, 1, 0], [4, 5], [3, 4, 5], [7] * 30, [0] * 30, [1e25, 3e25] * 9, [1e-25, 3e-25] * 9],
)
def test_odd_series_get_finite_forecasts_of_their_own_size(values, kind):
    prepared, fitted = fitted_to(table_of(np.array([values], float)), **quickly(kind))
    forecast = from_the_end(prepared, fitted.served)
    assert np.isfinite(forecast.total_quantiles).all() and (forecast.quantiles >= 0).all()
    assert (
        forecast.quantiles[..., 3].max() <= 3 * max(values) and forecast.mean.max() <= 4 * max(values) + 1e-5
    )
    if len(set(values)) == 1:
        np.testing.assert_allclose(forecast.quantiles, values[0], atol=0.01)


@pytest.mark.parametrize("pattern", [[0], [0, 9, 2, 4, 1], 20 * np.sin(np.arange(18) * np.pi / 9)])
def test_a_season_is_found_where_times_are_plain_numbers(pattern):
    random = np.random.default_rng(0)
    values = np.resize(pattern, 200) + random.normal(0, 1, 200) + random.normal(0, 0.3, 200).cumsum()
    table = pa.table({"shop": ["a"] * 200, "time": np.arange(200), "y": values})
    _, fitted = fitted_to(table, time="time", **quickly("linear"))
    assert fitted.served.featurizer.lookback.periods == ([len(pattern)] if len(pattern) > 1 else [])


def test_a_steep_rise_does_not_explode_over_a_long_horizon():
    values = np.exp(0.1 * np.arange(80) + np.random.default_rng(0).normal(0, 0.1, (1, 80)))
    prepared, fitted = fitted_to(table_of(values, "D"), horizon=300, **quickly("linear"))
    assert from_the_end(prepared, fitted.served).mean.max() < 300 * values.max()


@pytest.mark.parametrize("kind", ["ensemble", "linear"])
def test_mostly_zero_counts_get_whole_quantiles_and_a_fair_mean(kind):
    random = np.random.default_rng(0)
    rates = random.uniform(0.05, 0.5, (60, 1))
    prepared, fitted = fitted_to(table_of(random.poisson(rates, (60, 60)).astype(float)), **quickly(kind))
    forecast = from_the_end(prepared, fitted.served)
    assert (forecast.quantiles == forecast.quantiles.round()).all() and not forecast.clipped.any()
    assert (forecast.quantiles[..., 1] == 0).all() and (forecast.quantiles[..., 3] == 0).mean() > 0.85
    assert forecast.mean.mean() == pytest.approx(rates.mean(), rel=0.2)
    sums, bounds = random.poisson(HORIZON * rates, (60, 200)), forecast.total_quantiles[:, 0]
    assert 0.8 < np.mean((sums >= bounds[:, [1]]) & (sums <= bounds[:, [-2]])) < 0.97


def test_threads_change_no_forecast():
    spec = {"target": ["y", "visits"], "horizon": HORIZON, "training": {"epochs": 1}} | SHOPS
    one, two = (train(shops(), spec | {"known_future": []}, threads=count).model for count in (1, 2))
    assert one.forecast().table.equals(two.forecast().table)


def test_totals_of_a_random_walk_cover_what_happens():
    walks = np.random.default_rng(0).normal(size=(300, 50)).cumsum(1)
    prepared, fitted = fitted_to(table_of(walks[:, :-HORIZON]), training={"epochs": 3})
    bounds, sums = from_the_end(prepared, fitted.served).total_quantiles[:, 0], walks[:, -HORIZON:].sum(1)
    assert np.mean((sums > bounds[:, 1]) & (sums < bounds[:, -2])) == pytest.approx(0.8, abs=0.08)


def test_several_targets_keep_their_own_scales_and_inform_each_other():
    random = np.random.default_rng(0)
    orders = random.normal(0, 1, (20, 61))
    returns = np.where(random.random((20, 60)) < 0.7, np.nan, random.poisson(0.3, (20, 60)))
    table = table_of(1e6 + 1e4 * orders[:, :-1], orders=orders[:, 1:], returns=returns)
    prepared, fitted = fitted_to(table, target=["y", "orders", "returns"], horizon=1, training={"epochs": 8})
    forecast = from_the_end(prepared, fitted.served)
    assert np.corrcoef(forecast.mean[:, 0, 0], orders[:, -1])[0, 1] > 0.8
    assert forecast.quantiles[:, 0, 1].min() < 0 and (forecast.quantiles[:, 0, 2, 1] == 0).all()


def test_an_unseen_series_is_forecast_about_as_well():
    prepared, fitted = fitted_kind("ensemble")
    unseen = replace(prepared.panel, series_codes=0 * prepared.panel.series_codes)
    mean = on_validation(prepared, fitted.held_out, panel=unseen).mean
    assert np.nanmean(np.abs(mean / validation_values(prepared) - 1)) < 0.12


def test_the_linear_kind_shows_its_coefficients():
    shown = fitted_kind("linear")[1].details["coefficients"]["y"]
    assert shown["alpha"] > 0 and all(isinstance(name, str) for name in shown["numbers"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"training": {"loss": "poisson"}}, "cannot honour this 'poisson' loss"),
        ({"training": {"loss": {"kind": "cost", "under": 3, "over": 1}}}, "quantile 0.75"),
        ({"training": {"penalties": [{"kind": "smoothness", "strength": 1}]}}, "penalties"),
        ({"training": {"shuffle": False}}, "shuffle"),
        ({"estimator": {"kind": "linear"}, "training": {"epochs": 3}}, "epochs"),
        ({"estimator": {"kind": "mlp", "head_activation": "relu"}}, "bounds"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        resolve(
            Spec(target="y", horizon=HORIZON, **SHOPS, **({"estimator": {"kind": "ensemble"}} | options)),
            shops(),
        )


def test_forecasting_needs_no_torch(tmp_path):
    spec = Spec(target="y", horizon=2, series="shop", estimator={"kind": "lstm"}, training={"epochs": 1})
    (tmp_path / "model").write_bytes(dumps(train(shops(), spec, threads=1).model))
    code = (
        "import sys, leadtime_models as m; m.load(sys.argv[1]).forecast(); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "model"], check=False).returncode == 0
