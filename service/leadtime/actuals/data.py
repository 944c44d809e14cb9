"""A model's data: the table that a version comes from, with the standing revisions laid over it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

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


@dataclass
class ModelData:
    """Times are those of `keys`, and a range of them includes both ends."""

    database: Database
    state: DataState
    version: Model  # as it was trained
    _unfit: set[int] = field(default_factory=set)

    @classmethod
    def load(cls, database: Database, state: DataState) -> "ModelData":
        with database.read() as session:
            checkpoint = load_checkpoint(session, state.name, state.version.number)
        return cls(database, state, loads(checkpoint, trusted=True))

    @cached_property
    def keys(self) -> RowKeys:
        return RowKeys(self.version)

    @property
    def end(self) -> int:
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
        return Layer(table, self.keys.times(table))

    def origins(self, first: int, last: int) -> list[object]:
        """What the rows of these times come from. While it stays the same, so do they."""
        version = self.state.version
        uploaded = [version.dataset_id or version.number] if self._reaches_upload(first) else []
        return [*uploaded, *(revision.number for revision in self._revisions_in(first, last))]

    def training_table(self) -> pa.Table:
        if (rows := self.rows()) is None:
            raise Conflict(
                f"Version {self.state.version.number} was imported, so its table is not here. "
                f"Post the rows to train on to /v1/models/{self.state.name}/actuals."
            )
        return (
            with_latest_static(self.version, rows.table)
            if isinstance(self.version, SeriesModel)
            else rows.table
        )

    def forecaster(self) -> SeriesModel:
        """The version, going on from the data."""
        version, state = self.version, self.state
        assert isinstance(version, SeriesModel)
        fresh = [revision for revision in state.revisions if revision.number not in state.learnt]
        has_stale_rows = not state.learnt <= {revision.number for revision in state.revisions}
        if state.own_rows_only or not (fresh or has_stale_rows):
            return version
        is_placed = not has_stale_rows and all(revision.shape == self.keys.shape for revision in fresh)
        rows = self.rows(min(revision.first_time for revision in fresh) if is_placed else None)
        assert rows is not None
        try:
            return with_actuals(version, with_latest_static(version, rows.table), alone=has_stale_rows)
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
        return first is None or first <= self._uploaded_end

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
