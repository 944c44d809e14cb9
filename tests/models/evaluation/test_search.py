import time

import numpy as np
import pyarrow as pa
import pytest

from leadtime_models import InputError, Spec, train
from leadtime_models.workflows.search.plan import plan_search
from leadtime_models.workflows.search.stretches import STRETCHES, plan_stretches
from leadtime_models.workflows.search.study import Search
from leadtime_models.workflows.search.trial import TrialResult, TrialSpec, run_trial

SKIPPED = object()


def planted(rows=400, late_factor=1.0):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3))
    y = x @ [3.0, -2.0, 0.0] + random.normal(0, 0.1, rows)
    y[int(rows * 0.8) :] *= late_factor
    return pa.table({"step": np.arange(rows), "a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y})


def starts_for(kinds, table=None, **members):
    return plan_search(table or planted(), Spec(target="y", time="step", **members), kinds)


def try_out(table, trial):
    return run_trial(table, trial, plan_stretches(table, Spec(**trial.spec), trial.stretch + 1), 1, None)


def run(table, kinds, trials, **members):
    search = Search(starts_for(kinds, table, **members), trials, None)
    while trial := search.explore() or search.confirm():
        search.tell(trial, try_out(table, trial))
    return search.standings


def result(score, seconds=0.1, cut_short=False):
    return score and TrialResult(score=score, metrics={}, seconds=seconds, curve=[], cut_short=cut_short)


def play(scores, kinds=("boosting",)):
    """`scores` has a row for each trial: its score on each stretch that it is to be run on, in that order."""
    search, played = Search(starts_for(list(kinds)), len(scores), None), 0
    while trial := search.explore() or search.confirm():
        search.tell(trial, result(scores[trial.number][-trial.stretch % STRETCHES]))
        played += 1
    assert played == sum(score is not SKIPPED for row in scores for score in row)
    return search.standings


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
    specs = [trial.spec for trial in iter(search.explore, None)]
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
    assert try_out(planted(), behind) is None
    assert try_out(planted(), ahead).score > 0


def test_a_trial_is_scored_as_served_on_rows_that_it_never_saw():
    table, spec = planted(), starts_for(["boosting"])[0].given
    expected = train(table[:256], spec, threads=1).model.evaluate(table[256:320])
    assert try_out(table, TrialSpec(number=0, spec=spec)).metrics == expected.metrics


@pytest.mark.parametrize("horizon", [None, 2])
def test_each_stretch_follows_its_own_past_and_precedes_the_next(horizon):
    table = planted().take(np.random.default_rng(0).permutation(400))
    spec, end = Spec(target="y", time="step", horizon=horizon, validation={"from": 300, "gap": 5}), 295
    stretches = plan_stretches(table, spec)
    assert len(stretches) == STRETCHES
    for stretch in stretches:
        assert (stretch.start - stretch.train_stop, stretch.stop) == (5, end)
        end = stretch.train_stop


@pytest.mark.parametrize(
    ("scores", "winner", "says"),
    [
        ([[1, 2, 3, 4], [0.9, 1.9, 2.9, 3.9]], 1, "each of 4"),
        ([[1, None, 1, 1], [0.5, SKIPPED, 0.5, 0.5]], 1, "each of 3"),
        ([[1, None, None, None], [0.5]], 0, "too few earlier rows"),
        ([[1, 1, 1], [0.5, 0.5, 1.1]], 0, "earlier ones too"),
        ([[1, 1], [0.5, 0.995]], 0, "earlier ones too"),
        ([[1, 1], [0.5, None]], 0, "earlier ones too"),
        ([[1], [0.995]], 0, "no other"),
        ([[1, 1, 1, 1], [0.5, 2], [0.9] * 4, [0.95]], 2, "each of 4"),
        ([[1, 1], [0.5, 2], [0.6, 2], [0.7, 2], [0.8]], 0, "earlier ones too"),
        ([[-1] * 4, [-2] * 4], 1, "each of 4"),
        ([[None], [2], [1]], 2, "best trial"),
        ([[1], [2]], 0, "best score"),
    ],
)
def test_a_rival_wins_only_by_leading_on_every_stretch(scores, winner, says):
    standings = play(scores)
    board = standings.leaderboard()
    assert (standings.winner.number, board[0]["spec"]) == (winner, standings.winner.spec)
    assert [entry["score"] for entry in board] == sorted(entry["score"] for entry in board)
    assert says in standings.summary()


def test_the_favourite_is_the_default_kind_or_else_the_best_of_the_kinds():
    assert play([[1, 1], [0.5, 2], [3]], ["linear", "ensemble"]).winner.kind == "ensemble"
    assert play([[1], [0.5]], ["linear", "ensemble"]).winner.kind == "linear"
    assert play([[1], [0.5], [3]], ["boosting", "linear"]).winner.kind == "linear"


def test_it_finds_options_that_are_truly_better():
    few_rounds = {"training": {"epochs": 10}}  # too few for the default learning rate
    specs = (
        run(planted(), ["boosting"], 12, **few_rounds).winner.spec,
        starts_for(["boosting"], **few_rounds)[0].given,
    )
    searched, default = (train(planted(), spec, threads=1).model.report.verdict.ratio for spec in specs)
    assert searched < 0.8 * default


def test_time_is_kept_for_the_winner():
    search = Search(starts_for(["boosting"]), 10, time.monotonic() + 1000)
    trial = search.explore()
    assert trial.spec["training"]["max_seconds"] < 300
    search.tell(trial, result(1.0, seconds=600))
    assert search.must_stop_exploring()
    assert search.explore() is None
    assert 300 < search.final_spec()["training"]["max_seconds"] < 1000


@pytest.mark.parametrize("cut_short", [False, True])
def test_the_winner_has_a_time_limit_if_its_trial_needed_one(cut_short):
    search = Search(starts_for(["boosting"]), 1, time.monotonic() + 1000)
    search.tell(search.explore(), result(1.0, seconds=280, cut_short=cut_short))
    assert ("max_seconds" in search.final_spec()["training"]) == cut_short


def test_time_is_kept_to_confirm_a_leader_and_an_unconfirmed_one_does_not_win():
    search = Search(starts_for(["boosting"]), 10, time.monotonic() + 1000)
    search.tell(search.explore(), result(1.0, seconds=200))
    search.tell(search.explore(), result(0.5, seconds=200))
    assert (search.must_stop_exploring(), search.must_stop()) == (True, False)
    assert search.standings.winner.number == 0
    assert "time ran out" in search.standings.summary()


def test_a_quicker_kind_does_not_end_the_search_before_the_default_kind_is_scored():
    search = Search(starts_for(["ensemble", "mlp"]), 10, time.monotonic() + 1000)
    default, other = search.explore(), search.explore()
    search.tell(other, result(1.0, seconds=500))
    assert not search.must_stop_exploring()
    search.tell(default, result(1.0, seconds=500))
    assert search.must_stop_exploring()


def test_a_plain_comparison_shares_the_time_and_names_the_kinds_that_got_none():
    search = Search(starts_for(["boosting", "forest", "mlp"]), 3, time.monotonic() + 1000)
    first = search.explore()
    assert first.spec["training"]["max_seconds"] < 200
    search.tell(first, result(1.0, seconds=500))
    search.tell(search.explore(), result(0.5, seconds=2000))
    assert search.explore() is None
    assert search.summary().endswith("The search ended before 'mlp'.")


@pytest.mark.parametrize(
    "members",
    [
        {"validation": {"last": 30, "gap": 110}},
        {"validation": {"last": 30, "gap": 110}, "horizon": 6},
        {"target": ["y", "late"]},
    ],
)
def test_a_trial_holds_out_less_where_rows_are_few(members):
    table = planted().append_column("late", pa.array([None] * 230 + list(range(170))))
    spec = Spec(**{"target": "y", "time": "step", "features": ["a"]} | members)
    [start] = plan_search(table, spec, ["linear"])
    assert try_out(table, TrialSpec(number=0, spec=start.given)).score > 0


def test_a_series_gap_is_history_and_is_not_scored():
    spec = starts_for(["linear"], horizon=4, validation={"last": 20, "gap": 10})[0].given
    [stretch] = plan_stretches(planted(), Spec(**spec), 1)
    scored = try_out(planted(), TrialSpec(number=0, spec=spec)).metrics["rows"]
    assert scored == stretch.stop - stretch.train_stop - 10


def test_a_stretch_that_a_baseline_gets_exactly_still_ranks_by_error():
    table = planted().to_pandas()
    table.loc[250:325, "a"] = -3.0
    table = pa.table(table.assign(y=(2 * table.a + 1).clip(lower=0)))
    errors = [entry["metrics"]["mae"] for entry in run(table, ["boosting", "linear"], 2).leaderboard()]
    assert errors[0] == 0 < errors[1]


def test_trials_on_series_stop_before_the_validation_part_whatever_the_weights():
    table = pa.table({"step": range(100), "y": np.sin(range(100)), "weight": [0] * 50 + [1] * 50})
    spec = Spec(target="y", time="step", weight="weight", horizon=2, validation={"fraction": 0.2})
    assert plan_stretches(table, spec, 1)[0].stop == 90
