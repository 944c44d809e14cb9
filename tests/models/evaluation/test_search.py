import time

import numpy as np
import pyarrow as pa
import pytest

from leadtime_models import InputError, Spec
from leadtime_models.evaluation.search.plan import plan_search, trial_rows
from leadtime_models.evaluation.search.study import Search
from leadtime_models.evaluation.search.trial import TrialResult, TrialSpec, run_trial


def planted(rows=400, late_factor=1.0):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3))
    y = x @ [3.0, -2.0, 0.0] + random.normal(0, 0.1, rows)
    y[int(rows * 0.8) :] *= late_factor
    return pa.table({"step": np.arange(rows), "a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y})


def starts_for(kinds, table=None, **members):
    return plan_search(table or planted(), Spec(target="y", time="step", **members), kinds)


def run(table, kinds, trials):
    search = Search(starts_for(kinds, table), trials, None)
    while trial := search.ask():
        search.tell(trial.number, run_trial(table, trial, 1, None))
    return search


def result(score, block_errors=(), seconds=0.1):
    return TrialResult(score=score, metrics={}, seconds=seconds, curve=[], block_errors=list(block_errors))


def test_as_many_trials_as_kinds_compares_their_defaults():
    board = run(planted(), ["boosting", "forest", "linear"], 3).leaderboard()
    assert board[0]["spec"]["estimator"] == {"kind": "linear"}
    assert all(list(entry["spec"]["estimator"]) == ["kind"] for entry in board)
    errors = [entry["metrics"]["rmse"] for entry in board]
    assert (len(errors), errors) == (3, sorted(errors))


def test_the_validation_rows_have_no_say():
    boards = [run(planted(late_factor=k), ["linear", "boosting"], 5).leaderboard() for k in (1, -1000)]
    plain, changed = ([(entry["spec"], entry["score"]) for entry in board] for board in boards)
    assert plain == changed


def test_what_the_user_set_stays_fixed():
    starts = starts_for(None, estimator={"kind": "boosting", "n_leaves": 5}, training={"learning_rate": 0.2})
    search = Search(starts, 6, None)
    specs = [trial.spec for trial in iter(search.ask, None)]
    assert {(s["estimator"]["n_leaves"], s["training"]["learning_rate"]) for s in specs} == {(5, 0.2)}
    assert len({str(spec) for spec in specs}) == 6


def test_only_kinds_that_honour_the_loss_take_part():
    kinds = [start.kind for start in starts_for(None, training={"loss": "mae", "epochs": 3})]
    assert "boosting" in kinds
    assert not {"linear", "lstm"} & set(kinds)


@pytest.mark.parametrize(
    ("kinds", "members", "cause"),
    [
        (["lineer"], {}, "lineer"),
        (["mlp", "lstm"], {}, "horizon"),
        (["mlp", "linear"], {"training": {"loss": "mae"}}, "mae"),
        (["linear"], {"training": {"batch_size": 8}}, "batch_size"),
        (["linear"], {"estimator": {"kind": "mlp"}}, "mlp"),
        (["linear"], {"validation": {"last": 399}}, "before the validation part"),
    ],
)
def test_refusals_name_the_cause(kinds, members, cause):
    with pytest.raises(InputError, match=cause):
        starts_for(kinds, **members)


def test_a_trial_behind_its_rivals_is_pruned():
    spec = starts_for(["boosting"])[0].given
    behind, ahead = (TrialSpec(number=0, spec=spec, rivals=[[loss] * 20] * 3) for loss in (0, 1e9))
    assert run_trial(planted(), behind, 1, None) is None
    assert run_trial(planted(), ahead, 1, None).score > 0


@pytest.mark.parametrize(("rival_errors", "winner"), [([0.2, 1.7] * 4, 0), ([0.95] * 8, 1)])
def test_a_lead_must_exceed_luck(rival_errors, winner):
    search = Search(starts_for(["boosting"]), 10, None)
    trials = list(iter(search.ask, None))
    search.tell(trials[0].number, result(1.0, [1.0] * 8))
    search.tell(trials[1].number, result(0.975, rival_errors))
    assert search.final_spec() == trials[winner].spec


def test_time_is_kept_for_the_winner():
    search = Search(starts_for(["boosting"]), 10, time.monotonic() + 1000)
    trial = search.ask()
    assert trial.spec["training"]["max_seconds"] <= 200
    search.tell(trial.number, result(1.0, seconds=500))
    assert search.is_over()
    assert search.ask() is None
    assert 200 < search.final_spec()["training"]["max_seconds"] < 1000


def test_trials_on_series_stop_before_the_validation_part_whatever_the_weights():
    table = pa.table({"step": range(100), "y": np.sin(range(100)), "weight": [0] * 50 + [1] * 50})
    spec = Spec(target="y", time="step", weight="weight", horizon=2, validation={"fraction": 0.2})
    assert trial_rows(table, spec)[0].num_rows == 80
