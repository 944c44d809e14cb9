"""Reads CSV that holds only a version's features, as plain numbers, by the matrix reader. A short cut
and no judge: it gives None for any other file, which is then read as every file is."""

import numpy as np

from leadtime.serving.rows.matrix import read_grid
from leadtime.serving.rows.schema import Cells, PredictSchema
from leadtime.tables.json_pieces import PIECE_BYTES, REFUSALS, as_array


def plain_header(body: bytes, schema: PredictSchema) -> list[str] | None:
    """The first line's names, if they are the features in any order."""
    longest = 4 * sum(map(len, schema.names)) + len(schema.names) + 1
    line = body[: max(body.find(b"\n", 0, longest), 0)]
    names = line.removesuffix(b"\r").decode(errors="replace").split(",")
    return names if sorted(names) == sorted(schema.names) else None


def read_plain_csv(body: bytes, schema: PredictSchema) -> Cells | None:
    """For a version whose features are all numbers."""
    names = plain_header(body, schema)
    if names is None:
        return None
    parts, rows, start = [], 0, body.index(b"\n") + 1
    while start < len(body):
        end = body.find(b"\n", start + PIECE_BYTES) + 1 or len(body)
        lines = body[start:end]
        lines = lines.replace(b"\r\n", b"\n") if b"\r" in lines else lines
        if b"\r" in lines or b"\t" in lines or b"]" in lines:  # these mean other things in JSON
            return None
        try:
            parts.append(read_grid(as_array(lines.removesuffix(b"\n").replace(b"\n", b"],["), 2), len(names)))
        except REFUSALS:
            return None
        rows, start = rows + len(parts[-1]), end
        schema.limits.check_shape(rows, len(names))
    places = schema.places(names)
    return Cells(np.concatenate([part.take(places, axis=1) for part in parts]), []) if parts else None
