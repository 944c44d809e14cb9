"""Fitting the normalizer to training rows, and again to all rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.arrays import Floats, Integers, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.linear.group_means import most_frequent
from leadtime_models.presets import LARGEST_NUMBER, TableFeatures
from leadtime_models.table.ensemble.anchors import anchor_strengths, fit_level, grows_with, medians
from leadtime_models.table.ensemble.category_means import category_means, wanted_means
from leadtime_models.table.ensemble.normalizer import Normalizer, Relative
from leadtime_models.table.problem import TableProblem

_SEARCH_ROWS = 3000
_FIT_CELLS = 2_000_000
_CHUNK_CELLS = 100_000


@dataclass(frozen=True)
class NormalizedRows:
    """A normalizer, and the rows that it was fitted to."""

    normalizer: Normalizer
    rows: Examples
    means: Floats  # [rows, category means], as training must see them
    mean_targets: Integers  # [category means]: the target that each is of
    sizes: list[int]  # of each category, in the parts' codes
    eras: Floats  # [rows, 0 or 1]

    def without_eras(self) -> NormalizedRows:
        return replace(
            self,
            normalizer=replace(self.normalizer, latest_era=self.normalizer.latest_era * np.nan),
            eras=self.eras * np.nan,
        )

    def relative(self, inputs: Inputs) -> Relative:
        """For the rows' own inputs, perhaps followed by whole altered copies of them."""
        count, targets = len(inputs), self.rows.targets.shape[1]
        numbers = np.empty((count, len(self.normalizer.centre) + len(self.normalizer.latest_era)), np.float32)
        codes, (level, spread) = np.empty_like(inputs.codes), np.empty((2, count, targets))
        step = max(_CHUNK_CELLS // numbers.shape[1], 64)
        for start in range(0, count, step):
            rows = slice(start, start + step)
            means = self.means.take(np.arange(start, min(start + step, count)), 0, mode="wrap")
            piece, level[rows], spread[rows] = self.normalizer(inputs[rows], means)
            numbers[rows], codes[rows] = piece.numbers, piece.codes
        numbers[: len(self.eras), len(self.normalizer.centre) :] = self.eras
        return Relative(Inputs(numbers, codes), level, spread)


def fit_normalizer(problem: TableProblem, with_level: bool) -> NormalizedRows:
    """Without a level, every target is measured from its mean."""
    rows, sizes = problem.train, problem.layout.refit_sizes
    search = rows[spaced(len(rows), _SEARCH_ROWS)]
    numbers = search.inputs.numbers.clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    strengths = np.zeros((numbers.shape[1], rows.targets.shape[1]))
    if with_level:
        strengths = np.column_stack([anchor_strengths(numbers, target) for target in search.targets.T])
    drifts = with_level and problem.spec.time and len(rows) >= TableFeatures.rows_for_eras
    eras = _eras(rows, rows) if drifts else np.zeros((len(rows), 0))
    pairs, mean_strengths = wanted_means(rows, sizes, np.where(strengths.any(0), False, with_level))
    strengths = np.vstack([strengths, mean_strengths])
    tables, means = category_means(rows, sizes, pairs)
    columns, targets, weights = _sample(rows, means)
    level = fit_level(columns, targets, weights, strengths > 0, None)
    subtract, divide = _references(columns, strengths, level(level.filled(columns))[2])
    places = _places(problem)
    normalizer = Normalizer(
        level=level,
        starts=_starts(sizes),
        places=np.concatenate([np.zeros(0, np.int32), *places]),
        mean_categories=pairs[:, 0].copy(),
        mean_starts=_starts([sizes[category] for category in pairs[:, 0]]),
        means=tables,
        subtract=subtract,
        divide=divide,
        centre=np.zeros(0),
        factor=np.zeros(0),
        latest_era=eras[-1] + 1 / TableFeatures.eras,  # the last era's end
        multiplies=problem.units.logarithmic,
    )
    centre, factor = _robust_scale(normalizer.unscaled(columns)[0])
    part_sizes = [int(table.max()) + 1 for table in places]
    return NormalizedRows(
        replace(normalizer, centre=centre, factor=factor), rows, means, pairs[:, 1], part_sizes, eras
    )


def refit_normalizer(early: NormalizedRows, problem: TableProblem) -> NormalizedRows:
    """New means and a new line, but the same columns and scales, so that networks can carry on in it."""
    rows, normalizer = problem.everything, early.normalizer
    pairs = np.column_stack([normalizer.mean_categories, early.mean_targets])
    tables, means = category_means(rows, problem.layout.refit_sizes, pairs)
    level = fit_level(*_sample(rows, means), normalizer.level.shares > 0, normalizer.level)
    eras = (
        _eras(rows, problem.train)[:, : len(normalizer.latest_era)] + 0 * normalizer.latest_era
    )  # unknown eras stay so
    normalizer = replace(normalizer, level=level, means=tables, latest_era=eras[-1] + 1 / TableFeatures.eras)
    return replace(early, normalizer=normalizer, rows=rows, means=means, eras=eras)


def _eras(rows: Examples, train: Examples) -> Floats:
    """[rows, 1]: time in a few steps, counted back from the last row. Training rows span about -1 to 1."""
    ranks, span = np.r_[0, np.cumsum(np.diff(rows.times) > 0)], len(train.time_starts())
    steps_back = (ranks[-1] - ranks) * TableFeatures.eras // span
    eras: Floats = 2 * (ranks[-1] / span - (steps_back[:, None] + 0.5) / TableFeatures.eras) - 1
    return eras


def _starts(sizes: list[int]) -> Integers:
    return np.cumsum([0, *sizes])[:-1]


def _sample(rows: Examples, means: Floats) -> tuple[Floats, Floats, Floats]:
    """Columns, targets and cell weights of enough rows to fit a line, with some for every target."""
    weights = rows.cell_weights()
    most = max(_FIT_CELLS // (rows.inputs.numbers.shape[1] + means.shape[1] + 20), _SEARCH_ROWS)
    picked = spaced(len(rows), most)
    for seen in (np.flatnonzero(column) for column in weights.T if not column.all()):
        picked = np.union1d(picked, seen[spaced(len(seen), 500)])
    columns = np.hstack([rows.inputs.numbers[picked], means[picked]]).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    return columns, rows.targets[picked], weights[picked]


def _references(columns: Floats, strengths: Floats, sizes: Floats) -> tuple[Integers, Integers]:
    """What to subtract from each column and to divide it by, as `Normalizer` counts them."""
    count = strengths.shape[1]
    subtract, divide = np.zeros(len(strengths), int), np.ones(len(strengths), int)
    search, anchored = spaced(len(columns), _SEARCH_ROWS), np.flatnonzero(strengths.any(0))
    for place, strength in enumerate(strengths):
        if strength.any():
            subtract[place], divide[place] = 2 + strength.argmax(), 2 + count + strength.argmax()
        elif len(anchored) == 1 and grows_with(columns[search, place], sizes[search, anchored[0]]):
            divide[place] = 2 + 2 * count + anchored[0]
    return subtract, divide


def _places(problem: TableProblem) -> list[Integers]:
    """Each category's codes as the parts count them. Values that training rows lack come after the others."""
    layout, tables = problem.layout, list[Integers]()
    for place, (size, full_size) in enumerate(zip(layout.sizes, layout.refit_sizes, strict=True)):
        early = most_frequent(problem.train.inputs.codes[:, place], size, TableFeatures.most_values)
        codes = problem.everything.inputs.codes[:, place]
        late = most_frequent(codes[codes >= size], full_size, TableFeatures.most_values // 4)[size:]
        tables.append(np.concatenate([early, np.where(late > 0, late + early.max(), 0)], dtype=np.int32))
    return tables


def _robust_scale(numbers: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and one over its interquartile range or, failing that, half its range."""
    numbers = numbers[spaced(len(numbers), 20_000)]
    centre = medians(numbers)
    numbers = np.where(np.isnan(numbers), centre, numbers)
    low, first, third, high = np.quantile(numbers, [0, 0.25, 0.75, 1], axis=0)
    scale = np.where(third > first, np.maximum(third - first, 0.3 * numbers.std(0)), (high - low) / 2)
    constant = scale <= 1e-12 * abs(centre) + 1e-100
    return centre, 1 / np.where(constant, np.maximum(abs(centre), 1), scale)
