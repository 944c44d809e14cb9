"""Forecasts by group, on planted sales: the north's stores move together, and the south's do not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from leadtime_models import dumps, loads, resolve, train
from leadtime_models.errors import InputError
from leadtime_models.series.hierarchy.reconciling import Cohort, Reconciliation

HORIZON, TRAINED, DAYS = 7, 210, 350
LEVELS = [[], ["region"], ["store"], ["item"], ["region", "item"]]
SPEC = {
    "target": "y",
    "time": "day",
    "series": ["store", "item"],
    "static": ["region", "floor"],
    "known_future": ["promo"],
    "groups": [*LEVELS, ["floor"]],
    "horizon": HORIZON,
    "estimator": {"kind": "linear"},
}


def _sales():
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(8), list("abcd"), range(DAYS)], names=["store", "item", "n"])
    rows = rows.to_frame(index=False)
    north, day = rows.store < 4, pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.n, "D")
    promo, shared = 1 * (random.random(len(rows)) < 0.15), random.normal(0, 4, DAYS)[rows.n]
    y = 60 + 5 * rows.store + 20 * promo + north * shared + random.normal(0, np.where(north, 2, 4.5))
    closed = (rows.store == 7) & (day.dt.day_of_week == 6)
    region = np.where(north, "north", "south")
    return rows.assign(day=day, region=region, floor=rows.store % 2, promo=promo, y=y.where(~closed, 0))


SALES = _sales()


def days(start, stop):
    return SALES[SALES.n.between(start, stop - 1)].drop(columns="n")


PLAN = days(TRAINED, TRAINED + HORIZON)[["store", "item", "day", "promo"]]


@pytest.fixture(scope="module")
def model():
    return train(days(0, TRAINED), SPEC, threads=1).model


def table(model, **members):
    return model.forecast(**{"future": PLAN} | members).table.to_pandas()


def summed(rows, by, columns="y"):
    labels = SALES[["store", "region", "floor"]].drop_duplicates()
    return rows.merge(labels).groupby([*by, "day"])[columns].sum().to_numpy()


@pytest.mark.parametrize("by", [*LEVELS, ["floor"], ["item", "region"]])
def test_means_add_up_at_every_level(model, by):
    groups = table(model, by=by)
    assert list(groups) == [*by, "day", "y", "y_q0.1", "y_q0.5", "y_q0.9"]
    assert groups.sort_values([*by, "day"]).y.to_numpy() == pytest.approx(summed(table(model), by), rel=1e-12)
    assert ((groups["y_q0.1"] <= groups.y) & (groups.y <= groups["y_q0.9"])).all()


def test_whole_numbers_that_name_groups_stay_so(model):
    assert table(model, by=["floor"]).floor.unique().tolist() == [0, 1]


@pytest.mark.parametrize("history", [None, days(TRAINED - 3, TRAINED)])
def test_a_selection_has_the_numbers_of_the_whole_and_needs_only_its_own_plan(model, history):
    whole, plan = table(model), PLAN[PLAN.store == 2]
    one = table(model, series=[[2, "b"]], future=plan, history=history)
    assert one.y.to_numpy() == pytest.approx(whole.query("store == 2 and item == 'b'").y, rel=1e-6)
    store = table(model, by=["store"], series=[2], future=plan, history=history).drop(columns="day")
    assert store.to_numpy() == pytest.approx(
        table(model, by=["store"]).query("store == 2").drop(columns="day").to_numpy(), rel=1e-6
    )


def test_a_change_of_plan_for_one_item_moves_its_groups_and_no_others(model):
    def by_store(promo):
        mine = (PLAN.store == 1) & (PLAN.item == "c")
        return table(model, by=["store"], future=PLAN.assign(promo=PLAN.promo.mask(mine, promo)))

    lift = (by_store(1).y - by_store(0).y).groupby(by_store(0).store).mean()
    assert lift[1] == pytest.approx(20, rel=0.15) and lift.drop(1).abs().max() < 1e-3


def test_the_kept_forecast_of_the_members_serves_only_the_same_plan(model, monkeypatch):
    plans = [PLAN, PLAN.assign(promo=1), PLAN.assign(promo=1), PLAN]
    fresh = [table(model, by=["store"], future=plan) for plan in plans]
    monkeypatch.setattr("leadtime_models.series.groups.corrections.FEWEST_KEPT", 1)
    for plan, expected in zip(plans, fresh, strict=True):
        pd.testing.assert_frame_equal(table(model, by=["store"], future=plan), expected)


def test_bands_follow_how_each_groups_members_move_together(model):
    inside = {"north": [], "south": [], "total": []}
    for origin in range(TRAINED, DAYS, HORIZON):
        later = days(origin, origin + HORIZON)
        asked = {"history": days(TRAINED - 1, origin), "future": later[list(PLAN)], "totals": True}
        regions = model.forecast(**asked, by=["region"]).table.to_pandas()
        regions["actual"] = later.groupby(["region", "day"]).y.sum().to_numpy()
        for name, own in regions.groupby("region"):
            inside[name] += own.actual.between(own["y_q0.1"], own["y_q0.9"]).tolist()
        stores = model.forecast(**asked, by=["store"]).totals.to_pandas()
        inside["total"] += later.groupby("store").y.sum().between(stores["y_q0.1"], stores["y_q0.9"]).tolist()
    assert {name: np.mean(own) for name, own in inside.items()} == pytest.approx(
        dict.fromkeys(inside, 0.8), abs=0.12
    )
    widths = (regions["y_q0.9"] - regions["y_q0.1"]).groupby(regions.region).mean()
    assert widths.north / widths.south == pytest.approx(np.hypot(16 * 4, 4 * 2) / (4 * 4.5), rel=0.3)


def test_a_total_whose_errors_last_gets_wider_bands_from_a_short_history():
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=56)
    rows = pd.MultiIndex.from_product([range(12), days], names=["store", "day"]).to_frame(index=False)
    own, shared = random.normal(0, 1, (12, len(days))), random.normal(0, 2, len(days))
    spec = {
        "target": "y",
        "series": "store",
        "horizon": HORIZON,
        "groups": [[]],
        "estimator": SPEC["estimator"],
    }
    passing, lasting = (
        train(rows.assign(y=(100 + own + shocks).ravel()), spec, threads=1)
        .model.groups.levels[0]
        .widening[0, :, 0]
        for shocks in (shared, shared.cumsum())
    )
    assert passing[0] == pytest.approx(1, abs=0.3) and lasting[-1] > 1.15 * lasting[0] > 1.15 * passing[0]


def test_certain_zeros_stay(model):
    store = table(model, by=["store"], series=[7])
    sundays = pd.to_datetime(store.day).dt.day_of_week == 6
    assert (
        sundays.any()
        and not store[sundays].filter(like="y_q").to_numpy().any()
        and not store.y[sundays].any()
    )


def test_totals_windows_and_lead_times_are_of_groups(model):
    start, end = (str(PLAN.day.iloc[place].date()) for place in (1, 4))
    made = model.forecast(future=PLAN, by=["region"], totals=True, start=start, end=end)
    steps, totals = made.table.to_pandas(), made.totals.to_pandas()
    assert len(steps) == 8 and totals.y.to_numpy() == pytest.approx(steps.groupby("region").y.sum())
    assert (totals["y_q0.9"] < steps.groupby("region")["y_q0.9"].sum().to_numpy()).all()
    lead = model.forecast(future=PLAN, by=[], totals=True, lead_times=pd.DataFrame({"steps": [2]}))
    assert lead.totals["y"][0].as_py() == pytest.approx(lead.table["y"].to_numpy()[:2].sum())


def test_a_groups_parts_are_the_sums_of_its_members(model):
    groups, parts = table(model, by=["region"], explain=True), ["y:base", "y:season", "y:promo", "y:other"]
    assert groups[parts].to_numpy() == pytest.approx(
        summed(table(model, explain=True), ["region"], parts), abs=1e-6
    )
    assert groups.filter(like="y:").sum(axis=1).to_numpy() == pytest.approx(groups.y)


def test_a_new_series_counts_in_its_groups_from_its_launch(model):
    new = PLAN.query("store == 0 and item == 'a'").assign(item="new")[2:]
    future = pd.concat([PLAN, new]).assign(region="north", floor=0)
    series = table(model, future=future)
    assert len(series) == len(PLAN) + len(new)
    assert table(model, future=future, by=["store"]).y.to_numpy() == pytest.approx(summed(series, ["store"]))


def test_a_history_of_some_members_says_that_the_sum_is_partial(model):
    made = model.forecast(days(TRAINED - 3, TRAINED).query("store < 5"), PLAN, by=["region"])
    assert [one.series for one in made.warnings if one.code == "partial_groups"] == [[["south"]]]


def test_the_shifts_solve_weighted_least_squares(model):
    groups = replace(model.groups, trusts=np.array([1.5]), settings=replace(model.groups.settings, rounds=30))
    frame = model.stored.recent(np.arange(32), model.forecaster.context, HORIZON)
    cohort = Cohort.at(frame, int(frame.spans.lasts[0]) + 1, groups.columns, groups.types)
    found = Reconciliation.of(groups, model.forecaster, cohort)
    summing, leeway = cohort.membership.matrix.toarray()[found.own], found.leeway[:, 0, 0]
    variances = np.diag(summing @ leeway * len(groups.levels) / 1.5)
    pulls = np.linalg.solve(variances + summing * leeway @ summing.T, found.differences[:, 0, 0])
    assert np.abs(pulls).max() > 0 and found.shifts[:, 0, 0] == pytest.approx(summing.T @ pulls, abs=1e-5)


def test_the_report_scores_each_level(model):
    assert [level.by for level in model.report.by_level] == SPEC["groups"]
    total = model.report.by_level[0]
    assert total.metrics["mae"] < total.baselines["naive"]["mae"]
    assert total.metrics["wape"] < model.report.metrics["validation"]["wape"]


def test_a_checkpoint_gives_the_same_groups(model):
    pd.testing.assert_frame_equal(table(loads(dumps(model)), by=["floor"]), table(model, by=["floor"]))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"by": ["store", "item"]}, "not in this version's `groups`"),
        ({"by": ["region"], "series": ["east"]}, "no group 'east'"),
        ({"by": [], "series": ["north"]}, "only the total"),
    ],
)
def test_what_is_no_group_is_refused(model, members, message):
    with pytest.raises(InputError, match=message):
        table(model, **members)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"groups": [["promo"]]}, "not in `series` or `static`"),
        ({"horizon": None, "static": [], "known_future": []}, "only to series"),
    ],
)
def test_groups_are_of_id_and_static_columns(members, message):
    with pytest.raises(InputError, match=message):
        resolve(SPEC | members, days(0, 30))


@pytest.mark.parametrize("steps", [3, 60])
def test_bounds_gaps_ended_series_and_several_targets(steps, monkeypatch):
    rows = days(0, steps).query("item < 'c'").reset_index(drop=True)
    rows = rows.assign(
        y=rows.y.clip(65, 90), z=(rows.y + 5).clip(65, 90), region=rows.region.where(rows.store > 0)
    )
    rows = rows[(rows.index % 17 != 1) & ~((rows.store == 3) & (rows.day > "2024-02-01"))].drop(
        columns="promo"
    )
    spec = {"target": ["y", "z"], "known_future": [], "bounds": [65, 90], "groups": [[], ["region"]]}
    model = train(rows, SPEC | spec | {"missing_rows": "gap"}, threads=1).model
    series, total = (model.forecast(by=by, quantiles=[0.01, 0.99]).table.to_pandas() for by in (None, []))
    assert total[["y", "z"]].to_numpy() == pytest.approx(series.groupby("day")[["y", "z"]].sum().to_numpy())
    for made, count in ((series, 1), (total, len(series) // HORIZON)):
        values = made.filter(regex="^[yz]").to_numpy()
        assert 65 * count <= values.min() and values.max() <= 90 * count
    monkeypatch.setattr("leadtime_models.series.groups.corrections.FEWEST_KEPT", 1)  # as for many series
    pd.testing.assert_frame_equal(
        replace(model).forecast(by=[], quantiles=[0.01, 0.99]).table.to_pandas(), total
    )
    assert set(model.forecast(by=["region"]).table["region"].to_pylist()) == {"", "north", "south"}
