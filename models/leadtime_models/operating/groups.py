"""Issued forecasts of groups. Each group keeps its members, whose actuals add up to its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats
from leadtime_models.operating import issued
from leadtime_models.operating.columns import id_texts, places_in
from leadtime_models.operating.scoring import ActualValues
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.future import Future
from leadtime_models.series.groups.corrections import in_step
from leadtime_models.series.hierarchy.membership import Membership, labels_of
from leadtime_models.series.hierarchy.sums import Summing
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.requests.new_series import with_new_series
from leadtime_models.series.requests.origins import origins_of
from leadtime_models.series.requests.request import Request

_MEMBERS, _MEANS = issued.HIDDEN + "members", issued.HIDDEN + "means"
_LEAST_SEEN = (
    0.9  # of a group's recent size: a few gaps are filled, but a post of half the stores is no total
)


@dataclass(frozen=True)
class IssuedGroups:
    """A level's groups as they stood when a forecast was issued."""

    frame: SeriesFrame  # their recent sums
    members: pa.Table  # for each, a list of its members' ids, and one of their recent means by target

    @classmethod
    def of(cls, model: SeriesModel, asked: Mapping[str, Any], context: int) -> "IssuedGroups":
        assert model.groups is not None
        request = Request((), asked.get("history"), through=asked.get("through"))
        origins = origins_of(model.stored, request, context)
        future = Future.read(model.layout, asked.get("future"))
        origins = with_new_series(origins, model.stored, future, model.launches is not None)
        end = int(origins.frame.spans.lasts.max())
        series, by = in_step(origins, end).frame, list(asked["by"])
        membership = Membership.of(labels_of(series, model.groups.types), [by])
        matrix, every = membership.matrix, np.arange(len(series.spans.ids))
        with np.errstate(all="ignore"):
            summing = Summing(series, every, matrix, end + 1, model.groups.settings)
            sums = summing.frame(max(int(series.spans.firsts.min()), end + 1 - context), end)
        means = np.hstack(summing.means)
        layout = sums.layout.model_copy(update={"id_columns": by})
        frame = replace(sums, layout=layout, spans=replace(sums.spans, ids=membership.ids[0]))
        names = series.layout.id_columns
        ids = id_texts(pa.table(series.spans.ids.columns, names), names).take(matrix.indices)
        members = {
            _MEMBERS: pa.ListArray.from_arrays(matrix.indptr, ids),
            _MEANS: pa.ListArray.from_arrays(matrix.indptr * means.shape[1], means[matrix.indices].ravel()),
        }
        return cls(frame, pa.table(members))


def summed_actuals(groups: pa.Table, actuals: ActualValues) -> ActualValues:
    """Of a chunk's groups. A series that began after the forecast was issued is in none of them."""
    times = actuals.times[(actuals.times >= actuals.span[0]) & (actuals.times <= actuals.span[1])]
    times = times if len(times) else actuals.times[:1]
    members, targets = groups[_MEMBERS].combine_chunks(), len(actuals.absent)
    series, starts = places_in(members.flatten(), actuals.ids), members.offsets.to_numpy()[:-1]
    places = actuals.find(series.repeat(len(times)), np.tile(times, len(series)))[0].reshape(
        len(series), -1, 1
    )
    means = groups[_MEANS].combine_chunks().flatten().to_numpy().reshape(-1, 1, targets)

    def summed(values: Floats, absent: Floats | float) -> Floats:
        own = np.where(places >= 0, values[places[..., 0]], absent)
        gaps, sizes = np.isnan(own), np.abs(means) + 1e-30
        missing = np.add.reduceat(gaps * sizes, starts) / np.add.reduceat(sizes, starts)
        sums = np.add.reduceat(np.where(gaps, means, own), starts)
        return np.where(missing <= 1 - _LEAST_SEEN, sums, np.nan).reshape(-1, targets)

    return replace(
        actuals,
        ids=groups[issued.ID].combine_chunks(),
        times=times,
        keys=np.arange(len(starts) * len(times)),
        values=summed(actuals.values, actuals.absent),
        benchmarks=None if actuals.benchmarks is None else summed(actuals.benchmarks, np.nan),
    )
