"""An edited checkpoint with a good checksum is refused on import, or else it answers every call."""

import copy
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest

from leadtime_models import CheckpointError, InputError, SeriesModel, loads, train
from leadtime_models.checkpoint import file
from leadtime_models.checkpoint.codec import encode
from tests.models.series.made_up import SHOPS, shops, weeks

EDITS = 200
SPECS = {
    "series": SHOPS | {"training": {"epochs": 1}},
    "table": {"target": "units", "series": "store", "training": {"epochs": 1}},
}


def places(document, path=()):
    """Of every array and value, and of each list's first item."""
    if isinstance(document, dict):
        for name, item in document.items():
            if name not in ("report", "spec"):  # pydantic's to check
                yield from places(item, (*path, name))
        return
    yield path, document
    if isinstance(document, list) and document:
        yield from places(document[0], (*path, 0))


def edits(value):
    if isinstance(value, np.ndarray):
        wrong = value + 99 if value.dtype.kind in "iu" else np.full_like(value, np.nan)
        return [value[:-1], value[..., :-1], value[None], value.astype(bool), wrong]
    if isinstance(value, list):
        return [value[:-1], value * 2]
    if isinstance(value, bool):
        return [not value]
    return [None, 0, -1, 7 * value + 1] if isinstance(value, int | float) else [None, "other"]


def use(model, rows):
    if isinstance(model, SeriesModel):
        history = weeks(rows, 0, 56).assign(units=lambda d: d.units.mask(d.index % 9 == 0))
        calls = [
            lambda: model.forecast(future=rows, totals=True),
            lambda: model.forecast(history, rows),
            model.history,
        ]
    else:
        calls = [lambda: model.predict(rows, [0.1, 0.9]), lambda: model.predict(rows[:1])]
    for call in [*calls, lambda: model.evaluate(rows)]:
        with suppress(InputError):
            call()


@pytest.mark.parametrize("family", SPECS)
@pytest.mark.filterwarnings("ignore")
def test_it_is_refused_or_it_answers(family, monkeypatch):
    rows = shops(60, stores=("a", "b", "c"))
    document = encode(train(weeks(rows, 0, 52), SPECS[family], threads=1).model)
    changes = [(path, edit) for path, value in places(document) for edit in edits(value)]
    failures, refused = [], 0
    for place in np.random.default_rng(0).permutation(len(changes))[:EDITS]:
        (*branches, leaf), value = changes[place]
        edited = copy.deepcopy(document)
        reduce(getitem, branches, edited)[leaf] = value
        monkeypatch.setattr(file, "encode", lambda _, edited=edited: edited)
        try:
            use(loads(file.dumps(None)), rows)
        except CheckpointError:
            refused += 1
        except Exception as error:
            failures.append(f"{[*branches, leaf]} = {str(value)[:20]}: {error!r:.80}")
    assert not failures, "\n".join(sorted(failures))
    assert refused > EDITS // 4
