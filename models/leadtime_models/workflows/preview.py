"""The series that a spec makes of a table, without training on them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime_models.notices import Notice
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.spec import Spec
from leadtime_models.workflows.resolve import resolve_with_panel

SHOWN_SERIES = 4
SHOWN_STEPS = 500


@dataclass(frozen=True)
class SeriesPreview:
    series: int
    start: str | int
    end: str | int
    table: pa.Table  # the last steps of the largest series: ids, time and targets
    warnings: list[Notice]


def preview(spec: Spec, table: pa.Table) -> tuple[Spec, SeriesPreview | None]:
    """The spec with its defaults, and its series if it has a horizon. Refuses what training would."""
    spec, prepared = resolve_with_panel(spec, table)
    if prepared is None:
        return spec, None
    frame = prepared.frame
    spans, layout = frame.spans, frame.layout
    sizes = np.add.reduceat(np.abs(np.nan_to_num(frame.targets[:, 0])), frame.offsets[:-1], dtype=float)
    largest = np.argsort(-sizes, kind="stable")[:SHOWN_SERIES]
    firsts, lasts = (layout.grid.times(ticks, spans.alignments) for ticks in (spans.firsts, spans.lasts))
    start, end = layout.clock.spell(np.array([firsts.min(), lasts.max()]))
    rows = StoredHistory(frame, spans.firsts).recent(largest, SHOWN_STEPS, ahead=0).target_table()
    return spec, SeriesPreview(len(spans.ids), start, end, rows, prepared.notices)
