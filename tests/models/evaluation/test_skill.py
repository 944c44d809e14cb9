"""The verdict, on data whose truth is known. `python -m benchmarks.skill` has the long runs."""

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from benchmarks import skill, skill_cases
from leadtime_models import InputError
from leadtime_models.metrics.skill import ABSOLUTE_ERROR, Contest
from leadtime_models.metrics.verdict import verdict_of
from leadtime_models.workflows.backtest.run import backtest
from tests.models.planted import codes, fit, inputs, message

LINEAR = {"target": "y", "estimator": {"kind": "linear"}}


def linear(frame, **spec):
    return leadtime_models.train(frame, LINEAR | spec, threads=1).model


@pytest.mark.parametrize(
    ("times", "span", "persistence"), [(24, 1, 0), (60, 1, 0.5), (200, 1, 0.8), (60, 4, 0), (200, 12, 0)]
)
def test_a_tie_is_seldom_called_a_win(times, span, persistence):
    assert skill.wins_on_losses(1000, times, span, persistence) <= 0.065


def test_a_real_gain_is_found():
    assert skill.wins_on_losses(200, 200, 1, 0, gain=0.1) > 0.95


def test_a_steady_gain_from_one_origin_counts_only_if_many_series_share_it():
    def from_one_origin(breadth):
        return Contest(ABSOLUTE_ERROR, 0.8, 1.0, np.full(12, 0.2), 12 * breadth, 12, span=12, breadth=breadth)

    alone = verdict_of({"naive": from_one_origin(1)})
    assert (alone.beats_baselines, alone.finding) == (False, "too_few_rows")
    assert "too few rows to tell" in alone.summary
    assert verdict_of({"naive": from_one_origin(50)}).beats_baselines


@pytest.mark.parametrize(
    ("times", "span", "breadth", "finding"),
    [
        (1, 1, 50, "too_few_rows"),
        (2, 1, 50, "too_few_rows"),
        (3, 1, 50, "better"),
        (24, 24, 1, "too_few_rows"),
        (48, 24, 1, "better"),
    ],
)
def test_one_occasion_earns_no_claim_however_large_the_gain(times, span, breadth, finding):
    contest = Contest(ABSOLUTE_ERROR, 0.3, 1.0, np.full(times, 0.7), times * breadth, times, span, breadth)
    assert verdict_of({"naive": contest}).finding == finding


def test_knowing_later_values_than_a_benchmark_did_is_no_win_over_it():
    """It is the best forecast of a random walk from 4 steps before. The model's leads are 1 to 6."""
    frame, random = inputs(1500, [])
    frame["y"] = random.normal(size=1500).cumsum()
    spec = {"horizon": 6, "benchmark": "theirs", "validation": {"last": 1200}}

    standing = linear(frame.assign(theirs=frame.y.shift(4)), **spec).report.verdict

    assert (standing.benchmark.ratio < 0.97, standing.benchmark.finding) == (True, "unclear")
    assert "only at the nearer steps" in standing.summary


def test_a_summary_never_contradicts_its_ratio():
    random, findings = np.random.default_rng(0), set()
    for _ in range(300):
        times, gain = random.choice([5, 30, 200]), random.normal(0, 0.05)
        verdict = verdict_of(
            {name: skill_cases.tied_losses(random, times, 1, 0, gain) for name in ("mean", "linear")}
        )
        findings.add(verdict.finding)
        if verdict.finding != "too_few_rows":
            assert ("below" in verdict.summary) == (verdict.finding in ("better", "unclear"))
            assert not ("no skill" in verdict.summary and verdict.ratio < 0.999)
    assert findings == {"better", "unclear", "no_better", "too_few_rows"}


@pytest.mark.slow
def test_where_nothing_can_be_forecast_it_seldom_beats_the_baselines():
    runs = [
        skill.verdicts(case, seed, "linear", seed == 0)
        for case in skill_cases.WITHOUT_SKILL
        for seed in range(6)
    ]
    claims = [verdict.beats_baselines for run in runs for verdict in run.values()]
    assert np.mean(claims) <= 0.065


def forward_returns(rows=900, signal=0.0, seed=0):
    """Each row's target is the sum of the next 12 monthly returns, which `slow` may partly foretell."""
    frame, random = inputs(rows, ["a"], seed)
    frame["slow"] = np.sin(np.arange(rows) / 7)
    returns = pd.Series(random.normal(size=rows + 11))
    return frame.assign(y=returns.rolling(12).sum()[11:].to_numpy() + signal * frame.slow)


@pytest.mark.parametrize(
    ("spec", "gap", "lag"), [({"target_span": 12}, 11, 12), ({"validation": {"gap": 12}}, 12, 13)]
)
def test_last_value_knows_only_what_the_model_may(spec, gap, lag):
    frame = forward_returns(signal=6)
    model, misses = linear(frame[:700], **spec), frame.y.diff(lag).abs()

    assert model.spec.validation.gap == gap
    assert model.report.baselines["last_value"]["mae"] == pytest.approx(misses[560:700].mean())
    stored = leadtime_models.loads(leadtime_models.dumps(model))
    assert stored.evaluate(frame[700:]).baselines["last_value"]["mae"] == pytest.approx(misses[700:].mean())
    assert model.report.verdict.best_baseline == "linear"
    assert "overlap" not in codes(model.report.warnings)


def test_overlap_that_the_spec_does_not_name_gets_its_embargo():
    for seed in range(3):
        model = linear(forward_returns(300, seed=seed).sample(frac=1, random_state=0))
        assert (model.spec.validation.gap, model.report.overlap.leaks) == (11, False)
        assert "Set `target_span` to 12" in message(model.report.warnings, "overlap")
    known = linear(forward_returns(300), target_span=1)
    assert (known.spec.validation.gap, "overlap" in codes(known.report.warnings)) == (0, False)
    refused = linear(forward_returns(300), validation={"gap": 0}).report
    assert "set validation.gap to 11" in message(refused.warnings, "overlap")


def test_a_backtest_keeps_the_embargo_in_folds_too_short_to_show_the_overlap():
    frame, origins = forward_returns(300), {"folds": 2, "window": 40}
    found, given = (backtest(frame, LINEAR | spec, **origins)[0] for spec in ({}, {"target_span": 12}))
    assert (found.metrics, found.baselines) == (given.metrics, given.baselines)
    assert found.verdict == given.verdict


@pytest.mark.parametrize("spec", [{}, {"target_span": 12}, {"validation": {"gap": 12}}])
def test_a_lag_that_reaches_into_the_future_is_named_and_earns_no_claim(spec):
    frame = forward_returns().assign(
        previous=lambda rows: rows.y.shift(), known=lambda rows: rows.y.shift(12)
    )
    model, (result, _) = linear(frame[:700], **spec), backtest(frame, LINEAR | spec, folds=1)

    for scored in (model.report, model.evaluate(frame[700:]), result):
        warning = message(scored.warnings, "overlap")
        assert ("target_span" in warning, "'previous'" in warning, "'known'" in warning) == (
            True,
            True,
            False,
        )
        assert not scored.verdict.beats_baselines


@pytest.mark.parametrize("shape", ["noise", "walk", "season", "weekend", "lingering"])
def test_ordinary_targets_do_not_seem_to_overlap(shape):
    for seed in range(3):
        frame, random = inputs(300, ["a"], seed)
        noise, steps = pd.Series(random.normal(size=300)), np.arange(300)
        frame["y"] = {
            "noise": noise,
            "walk": noise.cumsum(),
            "season": 10 * np.sin(steps * np.pi / 6) + noise,
            "weekend": 10 * (steps % 7 > 4) + noise,
            "lingering": noise.ewm(alpha=0.3).mean(),
        }[shape]
        assert linear(frame).report.overlap is None


@pytest.mark.parametrize(("error", "finding"), [(0.1, "no_better"), (3.0, "better")])
@pytest.mark.parametrize("horizon", [None, 2])
def test_a_benchmark_is_a_baseline_on_the_rows_that_it_fills(horizon, error, finding):
    frame, random = inputs(700, ["a"])
    frame["y"] = 20 + 2 * frame.a + random.normal(size=700)
    frame["theirs"] = (frame.y + error * random.normal(size=700)).where(frame.index % 3 > 0)
    spec = {"benchmark": "theirs", "validation": {"last": 100}}
    spec |= {"horizon": horizon, "known_future": ["a"]} if horizon else {}
    model, misses = linear(frame[:600], **spec), (frame.theirs - frame.y).abs()
    pooled, predictions = backtest(frame, LINEAR | spec, folds=2, step=50)

    assert [feature.name for feature in model.features] == ["a"]
    for scored, rows in ((model.report, misses[500:600]), (model.evaluate(frame[600:]), misses[600:])):
        assert scored.baselines["benchmark"]["mae"] == pytest.approx(rows.mean(), rel=1e-3)
        assert (scored.verdict.benchmark.rows, scored.verdict.benchmark.finding) == (rows.count(), finding)
        assert "the benchmark" in scored.verdict.summary
        assert finding == "better" or (scored.verdict.best_baseline, scored.verdict.beats_baselines) == (
            "benchmark",
            False,
        )
    rows = predictions.to_pandas().astype({"day": frame.day.dtype}).merge(frame[["day", "theirs"]]).dropna()
    own, theirs = (
        np.mean(abs(rows[name] - rows.y_actual) ** (1 if horizon else 2)) for name in ("y", "theirs")
    )
    assert pooled.verdict.benchmark.ratio == pytest.approx(
        (own / theirs) ** (1 if horizon else 0.5), rel=1e-3
    )
    assert "benchmark" not in model.evaluate(frame[600:].drop(columns="theirs")).baselines


def test_a_benchmark_on_a_few_rows_leaves_the_verdict_to_the_other_baselines():
    frame, random = inputs(400, ["a"])
    frame["y"] = abs(frame.a) + 0.1 * random.normal(size=400)
    spec = {"target": "y", "benchmark": "theirs", "estimator": {"kind": "boosting"}}
    verdict = leadtime_models.train(frame.assign(theirs=frame.y[-3:]), spec, threads=1).model.report.verdict
    assert (verdict.beats_baselines, verdict.benchmark.finding) == (True, "too_few_rows")


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"benchmark": "a", "features": ["a"]}, "both benchmark and features"),
        ({"benchmark": "name"}, "'name'"),
        ({"benchmark": "name", "horizon": 2}, "'name'"),
        ({"target_span": 3, "horizon": 2}, "only to table models"),
    ],
)
def test_members_that_cannot_work_are_refused(spec, says):
    with pytest.raises(InputError, match=says):
        leadtime_models.resolve(LINEAR | spec, forward_returns(50).assign(name="x"))


@pytest.mark.slow
def test_the_best_of_many_epochs_does_not_flatter_a_sharpe_ratio():
    """Its curve of validation losses shows what the rows that chose the epoch would have claimed."""
    reported, claimed = [], []
    for seed in range(12):
        rows = skill_cases.regression(np.random.default_rng(seed), 150, signal=0)
        training = {"loss": "sharpe", "epochs": 20, "learning_rate": 0.1, "batch_size": 32}
        report = fit(rows, time="t", training=training).report
        reported.append(report.metrics["validation"]["sharpe"])
        claimed.append(-report.epochs[report.best_epoch - 1].validation_loss)
    assert np.mean(reported) < 0.05 < np.mean(claimed)


def test_overlap_is_noticed_among_many_series_that_the_spec_does_not_name():
    random, days = np.random.default_rng(0), pd.date_range("2000-01-01", periods=80, freq="MS")
    returns = pd.DataFrame(random.normal(size=(91, 300))).rolling(12).sum()[11:].set_axis(days)
    frame = (
        returns.rename(columns=str)
        .rename_axis(index="day", columns="stock")
        .stack()
        .rename("y")
        .reset_index()
    )
    assert linear(frame).report.overlap.span == 12
