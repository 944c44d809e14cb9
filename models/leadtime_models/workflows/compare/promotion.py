"""Whether a model just trained should replace the champion.

The served weights have learnt from every row, and those from before the refit have missed rows that the
champion knows. So neither is scored. A stand-in is: the new spec, trained as any version is, up to a cut.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from leadtime_models.arrays import Integers
from leadtime_models.data.rows import as_table
from leadtime_models.errors import InputError, TrainingError
from leadtime_models.families import Model
from leadtime_models.metrics.baselines import lag_of
from leadtime_models.metrics.skill import Contest
from leadtime_models.presets import SkillTest
from leadtime_models.report import Comparison
from leadtime_models.series.arrays import has_target
from leadtime_models.series.model import SeriesModel
from leadtime_models.table.provenance import clock_of
from leadtime_models.workflows.compare.contests import check_comparable, contest_from
from leadtime_models.workflows.folds import Fold, TimedTable, settled_members
from leadtime_models.workflows.train import Trained, train

# These follow the table or only affect its scores, so they do not make a spec another one.
_INCIDENTAL = {"validation", "benchmark", "through", "missing_rows", "frequency", "training"}
_SAME = "The new version has the champion's spec and later data"


def compare(trained: Trained, champion: Model, table: Any, threads: int | None = None) -> Comparison:
    """Decide `promote: if_better` for a model just trained on `table`."""
    rows = TimedTable.of(as_table(table), trained.asked)
    try:
        check_comparable(trained.model, champion)
    except InputError as error:
        return _kept(error.message)
    try:
        with np.errstate(all="ignore"):
            return _compare(trained, champion, rows, threads)
    except InputError as error:
        return _kept(f"it cannot be scored on this table. {error.message}")


def _compare(trained: Trained, champion: Model, rows: TimedTable, threads: int | None) -> Comparison:
    spec = trained.model.spec
    validation = rows.times[rows.times >= rows.split(spec.validation).validation_start]
    later = _later_than(champion, rows, validation)
    if not len(later):
        if _trained_on(champion, rows, validation):
            return _kept(
                "it trained on these validation rows and none is later than its data, so no fair comparison "
                "exists. Add newer rows, or promote by hand."
            )
        contest = contest_from(trained.held_out, champion, rows.table, int(validation[0]))
        return _decide(contest, False, "validation rows that the champion never trained on")

    is_same = _is_same_spec(trained.model, champion)
    # What the same spec has to offer is the later rows, so its stand-in learns from half of them.
    later = later[len(later) // 2 :] if is_same else later
    scored = later[lag_of(spec) - 1 :] if spec.horizon is None else later
    contest = None
    if len(scored) >= (SkillTest.fewest_times if is_same else 1):
        fold = Fold(train_stop=later[0], start=scored[0], stop=rows.end, members=settled_members(spec))
        enough = len(rows.places(fold.start, fold.stop)) * len(spec.targets) >= SkillTest.fewest_rows
        if enough and (stand_in := _stand_in(trained, rows, fold, threads)):
            contest = contest_from(stand_in, champion, rows.table, fold.start)
    return _decide(contest, is_same, "rows later than all of the champion's data")


def _stand_in(trained: Trained, rows: TimedTable, fold: Fold, threads: int | None) -> Model | None:
    try:
        past = rows.past(rows.trainable(fold, trained.model.spec.validation.gap))
        return train(past.table, past.spec, None, threads, trained.prior).model
    except (InputError, TrainingError):  # too few rows lie before the cut
        return None


def _decide(contest: Contest | None, is_same: bool, where: str) -> Comparison:
    if contest is None:
        if is_same:
            return Comparison(promote=True, reason=f"{_SAME}, too little of it to show it worse.")
        return _kept(
            f"the new version has another spec, and there are too few {where} to show that it is better. "
            "Add newer rows, or promote by hand."
        )
    if is_same:
        promote = not replace(contest.reversed(), least_gain=SkillTest.seed_noise).is_won
        outcome = (
            f"{_SAME}, and is not shown to be worse" if promote else "The champion is kept, as the better"
        )
    else:
        promote = contest.is_won
        outcome = (
            "The new version is better"
            if promote
            else "The champion is kept, as the new one is not shown to be better"
        )
    scores = f"the new spec's loss is {contest.own:.4g} and the champion's {contest.theirs:.4g}"
    reason = f"{outcome}: on {contest.rows:,} {where}, {scores}."
    return Comparison(promote=promote, reason=reason, challenger=contest.own, champion=contest.theirs)


def _kept(because: str) -> Comparison:
    return Comparison(promote=False, reason=f"The champion is kept: {because}")


def _later_than(champion: Model, rows: TimedTable, times: Integers) -> Integers:
    """Those of the times that come after all of the champion's data."""
    if isinstance(champion, SeriesModel):
        return times[times > _last_actual(champion)]
    known = champion.provenance
    later = times[(times > known.data_end) & (known.clock == clock_of(rows.roles.times))]
    champion.predict(rows.table.slice(0, 1))  # raises if it cannot read the table
    return later[:0] if len(later) and _trained_on(champion, rows, later) else later


def _trained_on(champion: Model, rows: TimedTable, times: Integers) -> bool:
    """Whether it learnt from any row at or after the first of these times."""
    if isinstance(champion, SeriesModel):
        return bool(times[0] <= min(champion.trained_until, _last_actual(champion)))
    read, _, _ = champion.read(rows.table, champion.spec_for(rows.table))
    return champion.provenance.trained_on(read, rows.roles.keys[read.order] >= times[0])


def _last_actual(champion: SeriesModel) -> int:
    """Its table may have gone on, with empty targets, into the steps ahead."""
    frame = champion.stored.frame
    keys = frame.keys()[frame.timeline[1][has_target(frame.targets)]]
    return int(keys.max()) if len(keys) else champion.data_end


def _is_same_spec(challenger: Model, champion: Model) -> bool:
    """Options that neither spec set may differ, since their defaults follow the table and the release."""
    options = {"loss", "penalties", *challenger.report.given_options, *champion.report.given_options}

    def essence(model: Model) -> dict[str, Any]:
        spec = model.spec
        members = spec.model_dump(exclude=_INCIDENTAL) | {"bounds": spec.bounds or (0.0, None)}
        members |= {"estimator": spec.estimator.model_dump(), "features": sorted(spec.features or [])}
        members |= {name: getattr(spec.training, name) or None for name in options}
        return {name: [value] if isinstance(value, str) else value for name, value in members.items()}

    return essence(challenger) == essence(champion)
