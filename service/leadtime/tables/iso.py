"""Times as replies spell them."""

import pyarrow as pa
import pyarrow.compute as pc


def iso_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """ISO 8601, with an offset where the column has a zone. Each distinct time is spelt once."""
    if pa.types.is_date(column.type):
        return column.cast(pa.string())
    distinct = pc.unique(column).drop_null()
    spelt = pa.array([time.isoformat() for time in distinct.to_pylist()], pa.string())
    return spelt.take(pc.index_in(column, distinct))
