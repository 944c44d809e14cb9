"""Permutation importance: how much the loss rises when one feature is shuffled among validation rows."""

from collections.abc import Callable

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.data.examples import Examples, TableLayout
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import CHUNK_ROWS, Predictor, predict_all
from leadtime_models.metrics.scoring import Scorer
from leadtime_models.report import Importance

_PREDICTIONS = 12_000  # in all: every job pays for them
_FEWEST_ROWS, _MOST_ROWS = 100, 1000


def permutation_importance(
    predictor: Predictor,
    rows: Examples,
    layout: TableLayout,
    scorer_for: Callable[[Examples], Scorer],
    by_time: bool,
) -> list[Importance]:
    """Largest first. A loss over consecutive times (`by_time`) gets the latest rows, not a sample."""
    names = [*layout.numbers, *layout.categories]
    count = min(len(rows), _MOST_ROWS, max(_PREDICTIONS // len(names), _FEWEST_ROWS))
    sample = rows[-min(len(rows), _MOST_ROWS) :] if by_time else rows[spaced(len(rows), count)]
    scorer = scorer_for(sample)
    intact = scorer.loss(predict_all(predictor, sample.inputs))
    donors = rows.inputs[np.random.default_rng(0).permutation(len(rows))[: len(sample)]]
    together, rises = max(1, CHUNK_ROWS // len(sample)), []
    for start in range(0, len(names), together):
        places = range(start, min(start + together, len(names)))
        predicted = predict_all(predictor, _shuffled_copies(sample.inputs, donors, places))
        rises += [scorer.loss(copy) - intact for copy in np.split(predicted, len(places))]
    found = [
        Importance(feature=name, importance=np.nan_to_num(rise))
        for name, rise in zip(names, rises, strict=True)
    ]
    return sorted(found, key=lambda item: -item.importance)


def _shuffled_copies(inputs: Inputs, donors: Inputs, places: range) -> Inputs:
    """One copy of the rows for each place, with that feature taken from the donors."""
    copies = Inputs(np.tile(inputs.numbers, (len(places), 1)), np.tile(inputs.codes, (len(places), 1)))
    width = inputs.numbers.shape[1]
    for number, place in enumerate(places):
        rows = slice(number * len(inputs), (number + 1) * len(inputs))
        if place < width:
            copies.numbers[rows, place] = donors.numbers[:, place]
        else:
            copies.codes[rows, place - width] = donors.codes[:, place - width]
    return copies
