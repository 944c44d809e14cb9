"""A model's data: the table that a version comes from, with the standing revisions laid over it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime.actuals.records import Revision
from leadtime.actuals.state import DataState
from leadtime.datasets.store import load_table
from leadtime.db.engine import Database
from leadtime.errors import Conflict
from leadtime.registry.versions import load_checkpoint
from leadtime_models import Model, SeriesModel, loads
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.operating.actuals import check_actuals, stored_rows, with_actuals, with_latest_static
from leadtime_models.operating.keys import RowKeys
from leadtime_models.operating.layers import Layer, lay_over
from leadtime_models.operating.steps import AMPLE_ROWS, MARGIN, StepRules

Origin = tuple[str, int, int]


@dataclass
class ModelData:
    """Times are those of `keys`, and a range of them includes both ends."""

    database: Database
    state: DataState
    version: Model  # as it was trained
    _uploaded_columns: list[str] = field(default_factory=list)
    _unfit: set[int] = field(default_factory=set)

    @classmethod
    def load(cls, database: Database, state: DataState) -> "ModelData":
        with database.read() as session:
            checkpoint = load_checkpoint(session, state.name, state.version.number)
        return cls(database, state, loads(checkpoint, trusted=True))

    @cached_property
    def keys(self) -> RowKeys:
        return RowKeys(self.version)

    @cached_property
    def rules(self) -> StepRules | None:
        return StepRules.of(self.keys)

    @property
    def end(self) -> int:
        """The last time that the data cover."""
        ends = [each.last_time for each in self.state.revisions if each.shape == self.keys.shape]
        return max([self._uploaded_end, *ends])

    @property
    def warnings(self) -> list[Notice]:
        message = (
            f"Revision {listing(sorted(self._unfit))} does not fit version {self.state.version.number}, "
            "whose columns or frequency differ, and was left out."
        )
        return [Notice(code="actuals_left_out", message=message)] if self._unfit else []

    def rows(self, first: int | None = None, last: int | None = None) -> Layer | None:
        revisions, uploaded_at = self._revisions_in(first, last), self.state.uploaded_at
        layers = self._layers(each for each in revisions if each.created_at <= uploaded_at)
        if self._reaches_upload(first) and (uploaded := self.uploaded()):
            layers.append(uploaded)
        layers += self._layers(each for each in revisions if each.created_at > uploaded_at)
        return lay_over(self.keys, [layer.between(first, last) for layer in layers])

    def posted(self, first: int | None = None, last: int | None = None) -> Layer | None:
        layers = self._layers(self._revisions_in(first, last))
        return lay_over(self.keys, [layer.between(first, last) for layer in layers])

    def uploaded(self) -> Layer | None:
        if dataset_id := self.state.version.dataset_id:
            table = load_table(self.database, dataset_id)
        elif isinstance(self.version, SeriesModel):
            table = stored_rows(self.version)
        else:
            return None
        table = self.keys.bind(table)
        self._uploaded_columns = table.column_names
        return Layer(table, self.keys.times(table))

    def steps(self, first: int | None, last: int | None, every_series: bool = False) -> Layer | None:
        """The data of the steps from `first` to `last`, with a row a series and step."""
        if (rules := self.rules) is None:
            return self.rows(first, last)
        # An imported version keeps only steps, which do not mix with lines.
        over_stored = self.keys.sums_rows and self.state.version.dataset_id is None
        read = self.posted if over_stored else self.rows
        stop = None if last is None else rules.start(last, MARGIN + 1) - 1
        rows = read(None if first is None else rules.start(first, -MARGIN), stop)
        if first is not None and (rows is None or np.count_nonzero(rows.times < first) < AMPLE_ROWS):
            rows = read(None, stop)
        if rows is None:
            return None
        steps = rules.steps(
            rows, self.end if stop is None else min(self.end, stop), every_series, over_stored
        )
        steps = steps.between(None if first is None else rules.start(first), last)
        return steps if len(steps.times) else None

    def origins(self, first: int, last: int) -> list[Origin]:
        """What the steps of these times come from, each with the times that it bears on."""
        version, rules = self.state.version, self.rules
        spans = {
            f"revision {each.number}": (each.first_time, each.last_time)
            if each.shape == self.keys.shape
            else (first, last)
            for each in self.state.revisions
        }
        spans[f"table {version.dataset_id or version.number}"] = first, self._uploaded_end
        spans[f"roles {self.version.spec.benchmarks} {self.version.spec.weight} {bool(rules)}"] = first, last
        if rules is not None:  # all that lies before the data's end is known, rows or no rows
            spans["end"] = 2 * (min(max(self.end, first), last),)
            spans = {
                name: (rules.start(start, -1), rules.start(stop, 2)) for name, (start, stop) in spans.items()
            }
        return [
            (name, max(start, first), min(stop, last))
            for name, (start, stop) in spans.items()
            if start <= last and stop >= first
        ]

    def training_table(self, named: Collection[str] = ()) -> pa.Table:
        """A column that only posts have is left out, unless the version uses it or it is `named`."""
        if (rows := self.rows()) is None:
            raise Conflict(
                f"Version {self.state.version.number} was imported, so its table is not here. "
                f"Post the rows to train on to /v1/models/{self.state.name}/actuals."
            )
        wanted = {*self._uploaded_columns, *self.version.column_types, *named}
        table = rows.table.select([name for name in rows.table.column_names if name in wanted])
        return with_latest_static(self.version, table) if isinstance(self.version, SeriesModel) else table

    def forecaster(self) -> SeriesModel:
        """The version, going on from the data."""
        version, state = self.version, self.state
        assert isinstance(version, SeriesModel)
        fresh = [revision for revision in state.revisions if revision.number not in state.learnt]
        has_stale_rows = not state.learnt <= {revision.number for revision in state.revisions}
        if state.own_rows_only or not (fresh or has_stale_rows):
            return version
        is_placed = not has_stale_rows and all(revision.shape == self.keys.shape for revision in fresh)
        first = min(revision.first_time for revision in fresh) if is_placed else None
        if first is not None and self.rules is not None:  # the steps before the first post may be zeros
            first = min(first, self.rules.start(self.keys.end, 1))
        try:
            if (steps := self.steps(first, None, every_series=not has_stale_rows)) is None:
                return version
            return with_actuals(version, with_latest_static(version, steps.table), alone=has_stale_rows)
        except InputError as error:
            raise Conflict(
                f"The actuals of {state.name!r} do not go together. {error} Take back the revision at fault, "
                'or forecast with "revision": 0.'
            ) from None

    @cached_property
    def _uploaded_end(self) -> int:
        """A retrained version's own rows go on past its table."""
        end = self.state.version.lineage.get("uploaded_end")
        return self.keys.end if end is None else self.keys.read(end)

    def _reaches_upload(self, first: int | None) -> bool:
        end = self._uploaded_end  # a table's lines may go on into a step that training left out
        return first is None or first <= (
            self.rules.start(end, 2) if self.rules and self.keys.sums_rows else end
        )

    def _revisions_in(self, first: int | None, last: int | None) -> list[Revision]:
        return [
            each
            for each in self.state.revisions
            if each.shape != self.keys.shape
            or ((first is None or each.last_time >= first) and (last is None or each.first_time <= last))
        ]

    def _layers(self, revisions: Iterable[Revision]) -> list[Layer]:
        layers = []
        for revision in revisions:
            assert revision.dataset_id is not None
            table = self.keys.bind(load_table(self.database, revision.dataset_id))
            try:
                if revision.shape != self.keys.shape:
                    check_actuals(self.version, self.keys.completed(table))
                layers.append(Layer(table, self.keys.times(table), revision.mode == "append"))
            except InputError:
                self._unfit.add(revision.number)
        return layers
