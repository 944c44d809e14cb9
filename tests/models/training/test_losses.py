"""Each loss on planted data, beside the same run under mean squared error."""

import numpy as np
import pytest

from leadtime_models import InputError
from tests.models.planted import fit, inputs, predict


def under(loss, frame, **spec):
    return fit(frame, training={"loss": loss, "epochs": 8}, **spec)


@pytest.mark.parametrize("loss", ["mae", {"kind": "huber", "delta": 0.05}])
def test_robust_losses_are_not_pulled_by_outliers(loss):
    frame, random = inputs(1500)
    frame["y"] = frame.a + 20 * (random.random(1500) < 0.1)
    robust, plain = (np.mean(predict(under(each, frame), frame) - frame.a) for each in (loss, "mse"))
    assert abs(robust) < 0.2
    assert plain > 1.5


def test_quantile_predicts_that_quantile():
    frame, random = inputs(1500)
    frame["y"] = frame.a + random.normal(size=1500)
    high, plain = (
        np.mean(frame.y < predict(under(loss, frame), frame))
        for loss in ({"kind": "quantile", "quantile": 0.9}, "mse")
    )
    assert (high, plain) == pytest.approx((0.9, 0.5), abs=0.05)


def test_cost_orders_the_cheapest_amount_and_reports_its_cost():
    frame, random = inputs(1500)
    frame["y"] = 100 + 10 * frame.a + 20 * random.normal(size=1500)
    later = frame[1200:]

    def cost(model):
        short = later.y - predict(model, later)
        return np.maximum(9 * short, -short).mean()

    shaped = under({"kind": "cost", "under": 9, "over": 1}, frame)
    assert cost(shaped) < 0.6 * cost(under("mse", frame))
    assert shaped.report.metrics["validation"]["cost"] == pytest.approx(cost(shaped))


@pytest.mark.parametrize("loss", ["poisson", {"kind": "tweedie", "power": 1.3}])
def test_count_losses_get_small_rates_right(loss):
    frame, random = inputs(2000)
    rate = np.exp(1.5 * frame.a.clip(-2, 2))
    frame["y"] = random.poisson(rate)
    shaped, plain = (predict(under(each, frame), frame) for each in (loss, "mse"))
    assert shaped.min() > 0
    assert np.median(abs(shaped / rate - 1)[rate < 0.3]) < 0.6 * np.median(abs(plain / rate - 1)[rate < 0.3])


def market(rows=1600):
    """Both assets follow `a`, but one is ten times as risky."""
    frame, random = inputs(rows)
    return frame.assign(
        calm=0.005 * frame.a + 0.01 * random.normal(size=rows),
        wild=0.02 * frame.a + 0.1 * random.normal(size=rows),
    )


def sharpe(model, frame):
    returns = (predict(model, frame) * frame[["calm", "wild"]]).sum(axis=1)
    return returns.mean() / returns.std(ddof=0)


def is_cross_fitted(reported, best_epochs):
    """The best epoch was chosen on these rows, so the report gives a little less than its score."""
    return 0.9 * best_epochs < reported <= best_epochs + 1e-6


def test_sharpe_sizes_positions_by_risk():
    frame = market()
    shaped, plain = (under(loss, frame, target=["calm", "wild"]) for loss in ("sharpe", "mse"))
    assert sharpe(shaped, frame[1280:]) > 1.5 * sharpe(plain, frame[1280:])
    report = shaped.report
    assert is_cross_fitted(report.metrics["validation"]["sharpe"], sharpe(shaped, frame[1280:]))
    assert report.metrics["validation"]["hit_rate"] > 0.55
    assert report.baselines["equal_weight"]["turnover"] == 0
    with pytest.raises(InputError, match="positions"):
        shaped.predict(frame, [0.5])


def test_sharpe_builds_one_portfolio_from_the_series_of_a_long_table():
    frame = market(800).melt(["day", "a", "b"], var_name="asset", value_name="y")
    model = under("sharpe", frame, series="asset")
    later = frame[frame.day >= frame.day[640]]
    returns = (predict(model, later) * later.y).groupby(later.day).sum()
    assert is_cross_fitted(model.report.metrics["validation"]["sharpe"], returns.mean() / returns.std(ddof=0))
    assert returns.mean() / returns.std() > 0.25


def test_sharpe_trains_on_fewer_times_than_a_batch_holds():
    assert under("sharpe", market(30), target=["calm", "wild"]).report.metrics["validation"]["rows"] == 6


def test_a_turnover_cost_prefers_the_slow_signal():
    frame, random = inputs(1600)
    frame["slow"] = np.sin(np.arange(1600) / 20)
    frame["y"] = 0.01 * (frame.a + frame.slow + random.normal(size=1600))
    free, costly = (
        under({"kind": "sharpe", "turnover_cost": cost}, frame).report.metrics["validation"]
        for cost in (0, 0.02)
    )
    assert costly["turnover"] < 0.3 * free["turnover"]
    assert costly["sharpe"] > 0


def test_correlation_is_not_ruled_by_one_wild_month():
    frame, random = inputs(1600)
    frame["y"] = frame.a + random.normal(size=1600)
    frame.loc[100:130, "y"] = 100 * frame.b
    shaped, plain = (under(loss, frame) for loss in ("correlation", "mse"))
    later = frame[1280:]
    ours, theirs = (np.corrcoef(later.y, predict(model, later))[0, 1] for model in (shaped, plain))
    assert ours > max(0.6, theirs + 0.1)
    assert is_cross_fitted(shaped.report.metrics["validation"]["correlation"], ours)
