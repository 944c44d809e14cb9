"""Shuffling a table's features among validation rows, for their importance."""

from collections.abc import Callable, Iterator

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.data.examples import Examples
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import CHUNK_ROWS, Predictor, predict_all
from leadtime_models.metrics.importance import permutation_importance, sample_size
from leadtime_models.report import Importance
from leadtime_models.table.scores.scorer import Scorer

_FEWEST_ROWS, _MOST_ROWS = 100, 1000


def importance(
    predictor: Predictor, rows: Examples, names: list[str], scorer_for: Callable[[Examples], Scorer]
) -> list[Importance]:
    """`names` are the numbers, then the categories."""
    if scorer_for(rows).loss.trading:  # which runs over consecutive times
        sample = rows[-_MOST_ROWS:]
    else:
        sample = rows[spaced(len(rows), sample_size(len(names), 1, _FEWEST_ROWS, _MOST_ROWS))]
    loss_of = scorer_for(sample).loss_of
    donors = rows.inputs[np.random.default_rng(0).permutation(len(rows))[: len(sample)]]

    def shuffled() -> Iterator[float]:
        together = max(1, CHUNK_ROWS // len(sample))
        for start in range(0, len(names), together):
            places = range(start, min(start + together, len(names)))
            predicted = predict_all(predictor, _shuffled_copies(sample.inputs, donors, places))
            yield from map(loss_of, np.split(predicted, len(places)))

    intact = loss_of(predict_all(predictor, sample.inputs))
    return permutation_importance(names, intact, zip(names, shuffled(), strict=True))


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
