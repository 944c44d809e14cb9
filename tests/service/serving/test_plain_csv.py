"""Whatever the short cut for CSV accepts, the reader of every file reads alike."""

import random

import pytest

from leadtime.serving.rows import plain_csv
from leadtime.serving.rows.schema import PredictSchema
from leadtime.tables.expected import Expected
from leadtime_models.data.types import Feature
from tests.service.tables.support import LIMITS, columns

SPLICES = [*',\n\r "[]-.e0;\t', "", "\r\n", "],[", "null", "true", "1e999", "Total", "\n\n", "a,b\n"]


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
@pytest.mark.parametrize("piece_bytes", [1, 1000])
def test_it_agrees_or_declines(monkeypatch, names, piece_bytes):
    monkeypatch.setattr(plain_csv, "PIECE_BYTES", piece_bytes)
    schema = PredictSchema([Feature(name, "number") for name in names], LIMITS)
    expected = Expected(dict.fromkeys(names, "number"), positional=names, ignore_others=True)
    rng, accepted = random.Random(1), 0
    for _ in range(300):
        rows = [rng.choices(["1", "-2.5", "1.234", "2e-3", "2024"], k=len(names)) for _ in range(3)]
        text = rng.choice(["\n", "\r\n"]).join(map(",".join, [rng.sample(names, len(names)), *rows]))
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(SPLICES) + text[at + rng.randint(0, 1) :]
        if cells := plain_csv.read_plain_csv(text.encode(), schema):
            assert dict(zip(names, cells.numbers.T.tolist(), strict=True)) == columns(text, expected=expected)
            accepted += 1
    assert 10 < accepted < 200
