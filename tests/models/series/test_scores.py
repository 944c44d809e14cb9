"""Reports, evaluation, drift and `if_better`."""

import numpy as np
import pandas as pd
import pytest

from leadtime_models.errors import InputError
from tests.models.series.made_up import SHOPS, along, codes, fit, message, shops, weeks

LEVELS = np.arange(1, 10) / 10


def slow_metrics(model, sales, origins):
    """Forecast by forecast, as a user would work them out."""
    parts = []
    for origin in origins:
        ahead = weeks(sales, origin, origin + 4)
        made = model.forecast(weeks(sales, 0, origin), ahead, quantiles=LEVELS).table.to_pandas()
        parts.append(made.assign(actual=ahead.units.to_numpy()))
    rows = pd.concat(parts)
    past = weeks(sales, 0, origins[0]).groupby("store").units
    scale = rows.store.map(past.apply(lambda units: units.diff(52).abs().mean())).to_numpy()
    misses = rows.actual.to_numpy()[:, None] - rows[[f"units_q{level}" for level in LEVELS]].to_numpy()
    errors = rows.units - rows.actual
    return {
        "rmse": np.sqrt((errors**2).mean()),
        "mae": errors.abs().mean(),
        "wape": errors.abs().sum() / rows.actual.sum(),
        "bias": errors.mean(),
        "mase": (abs(misses[:, 4]) / scale).mean(),
        "scaled_pinball": (2 * np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean(1) / scale).mean(),
        "coverage_80": rows.actual.between(rows["units_q0.1"], rows["units_q0.9"]).mean(),
        "rows": len(rows),
    }


def assert_metrics(found, wanted):
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=1e-3, abs=1e-3)


def test_the_report_scores_the_weights_that_never_saw_the_validation_rows(trained, sales):
    report, last = trained.model.report, trained.model.spec.validation.last

    assert_metrics(
        report.metrics["validation"], slow_metrics(trained.held_out, sales, range(100 - last, 100, 4))
    )
    assert report.verdict.beats_baselines
    assert report.importance[0].feature == "promo"
    assert {item.feature for item in report.importance} == {"store", "region", "promo", "visits", "weather"}
    assert report.data_end == str(sales.week[99])
    assert not codes(report) - {"leans_on_baseline"}


def test_evaluate_scores_fresh_rows_beside_the_baselines(model, sales):
    evaluation = model.evaluate(weeks(sales, 100, 120))

    assert_metrics(evaluation.metrics, slow_metrics(model, sales, range(100, 120, 4)))
    units = sales.pivot(index="week", columns="store", values="units").to_numpy()
    last_seen = units[99:119:4].repeat(4, 0)
    assert evaluation.baselines["naive"]["mae"] == pytest.approx(
        abs(units[100:] - last_seen).mean(), rel=1e-4
    )
    assert evaluation.baselines["seasonal_naive"]["mae"] == pytest.approx(
        abs(units[100:] - units[48:68]).mean(), rel=1e-4
    )
    assert evaluation.verdict.beats_baselines
    assert evaluation.warnings == []
    assert not any(item.drifted for item in evaluation.drift)


def test_rows_trained_on_are_history_unless_there_are_no_others(model, sales):
    mixed, old = model.evaluate(sales), model.evaluate(weeks(sales, 60, 80))

    assert mixed.metrics == model.evaluate(weeks(sales, 100, 120)).metrics
    assert "only later rows were scored" in message(mixed, "in_sample")
    assert "flatter" in message(old, "in_sample")
    assert old.metrics["rows"] == 6 * 20


def test_a_planted_shift_is_drift(model, sales):
    drift = model.evaluate(weeks(sales, 100, 120).assign(visits=lambda rows: rows.visits + 3)).drift

    assert [item.feature for item in drift if item.drifted] == ["visits"]


def test_a_table_with_nothing_to_score_is_refused(model, sales):
    with pytest.raises(InputError, match="No row has an actual value"):
        model.evaluate(weeks(sales, 100, 104).assign(units=np.nan))


def test_pure_noise_shows_no_skill():
    frame = pd.DataFrame({"t": np.tile(range(200), 4), "id": np.repeat(range(4), 200)})
    frame["y"] = np.random.default_rng(0).normal(size=len(frame))

    verdict = fit(frame, time="t", series="id").report.verdict

    assert (verdict.beats_baselines, verdict.best_baseline) == (False, "mean")


def test_weights_count_in_the_metrics():
    frame = shops(40, stores=("a", "b"))
    frame["w"] = 1.0 * (frame.store == "a")

    model = fit(frame, **SHOPS, weight="w", validation={"last": 8})

    assert model.report.metrics["validation"]["rows"] == 8
    with pytest.raises(InputError, match="weights of 0 or more"):
        fit(frame.assign(w=-1.0), **SHOPS, weight="w")


def test_a_known_column_that_gives_the_target_away_is_named():
    frame = along(range(80)).assign(revenue=lambda rows: 3 * rows.y)

    assert "'revenue'" in message(fit(frame, time="t", known_future=["revenue"]).report, "leak")
    assert "leak" not in codes(fit(frame, time="t").report)


def test_hourly_load_is_judged_against_the_same_hour_last_week():
    hours = pd.date_range("2024-01-01", periods=24 * 7 * 5, freq="h")
    load = 100 + 20 * np.sin(hours.hour / 24 * 2 * np.pi) - 40 * (hours.day_of_week >= 5)
    frame = pd.DataFrame({"t": hours, "y": load + np.random.default_rng(0).normal(size=len(hours))})

    report = fit(
        frame, horizon=24, estimator={"kind": "linear"}, training={}, validation={"last": 168}
    ).report

    assert report.verdict.best_baseline == "seasonal_naive_168"
    assert "the value 168 steps earlier" in report.verdict.summary
    assert report.baselines["seasonal_naive_168"]["mae"] == pytest.approx(
        frame.y.diff(168)[-168:].abs().mean(), rel=1e-4
    )
