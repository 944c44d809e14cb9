"""Loaded versions, held in memory up to a bound. Used only from the event loop, so it needs no lock."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, replace
from functools import partial

import structlog

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import read_state
from leadtime.datasets.store import load_table
from leadtime.db.engine import Database
from leadtime.errors import Conflict
from leadtime.registry.catalog import Catalog
from leadtime.registry.versions import load_checkpoint
from leadtime.settings import Settings
from leadtime.tables.rows.reader import RowReader
from leadtime_models import Model, TableModel, loads
from leadtime_models.errors import CheckpointError, InputError
from leadtime_models.notices import Notice
from leadtime_models.operating.plan import Plan, takes_plan

# What a version holds beside its model: Python objects, and the schema of its predict body.
_BYTES_A_VERSION = 64 * 1024
_BYTES_A_FEATURE = 2 * 1024

_Key = tuple[str, int] | tuple[str, int, int, int | None]  # with its data: their changes, and a revision


@dataclass(frozen=True, slots=True, eq=False)
class Loaded:
    name: str
    number: int
    model: Model
    reader: RowReader | None  # for a table model
    nbytes: int
    revision: int = 0  # of the actuals that a series model goes on from
    plan: Plan | None = None
    warnings: tuple[Notice, ...] = ()


class Predictors:
    """Drops the least recently used version first. A number is never reused and a version never
    changes, so nothing here goes stale: the catalog alone says what a name means now, and how often its
    data have changed."""

    def __init__(
        self, database: Database, catalog: Catalog, settings: Settings, on_load: Callable[[int], None]
    ) -> None:
        self._database = database
        self._catalog = catalog
        self._settings = settings
        self._on_load = on_load
        self._loaded: OrderedDict[_Key, Loaded] = OrderedDict()
        self._loading: dict[_Key, asyncio.Task[Loaded]] = {}
        self.nbytes = 0

    async def get(self, name: str, ref: str, revision: int | None = None) -> Loaded:
        """A series version comes with the model's actuals and plan."""
        version = await self.as_trained(name, ref)
        if version.reader or not ((changes := self._catalog.data_changes(name)) or revision):
            return version
        key = (name, version.number, changes, revision)
        return self._held(key) or await self._await(key, partial(self._add_data, version, revision))

    async def as_trained(self, name: str, ref: str) -> Loaded:
        key = (name, self._catalog.peek(name, ref) or await self._catalog.resolve(name, ref))
        return self._held(key) or await self._await(key, partial(self._read, *key))

    def _held(self, key: _Key) -> Loaded | None:
        if loaded := self._loaded.get(key):
            self._loaded.move_to_end(key)
        return loaded

    async def _await(self, key: _Key, read: Callable[[], Loaded]) -> Loaded:
        if key not in self._loading:  # in a context of its own, as it belongs to no one request
            self._loading[key] = asyncio.create_task(self._load(key, read), context=Context())
        # Shielded, so that one caller who gives up does not cancel the load for the others.
        return await asyncio.shield(self._loading[key])

    async def _load(self, key: _Key, read: Callable[[], Loaded]) -> Loaded:
        try:
            loaded = await asyncio.to_thread(read)
        finally:
            del self._loading[key]
        for outdated in [held for held in self._loaded if held[0] == key[0] and () < held[2:3] < key[2:3]]:
            self.nbytes -= self._loaded.pop(outdated).nbytes
        self._loaded[key] = loaded
        self.nbytes += loaded.nbytes
        # The newest stays even if it alone is over the bound, or every request would load it again. So does
        # the version that it adds data to.
        older = iter([held for held in self._loaded if held not in (key, key[:2])])
        while self.nbytes > self._settings.cache_bytes and (oldest := next(older, None)):
            self.nbytes -= self._loaded.pop(oldest).nbytes
        self._on_load(self.nbytes)
        return loaded

    def _read(self, name: str, number: int) -> Loaded:
        with self._database.read() as session:
            stored = load_checkpoint(session, name, number)
        try:
            model = loads(stored, trusted=True)
        except CheckpointError as error:
            structlog.get_logger().error("checkpoint unusable", model=name, version=number, cause=str(error))
            raise Conflict(
                f"The stored checkpoint of {name!r} version {number} cannot be used. {error} "
                "Use another version, import a copy of this one, or train it again."
            ) from error
        reader = RowReader(model, self._settings.limits) if isinstance(model, TableModel) else None
        size = model.nbytes + _BYTES_A_VERSION + _BYTES_A_FEATURE * len(model.features)
        return Loaded(name, number, model, reader, size)

    def _add_data(self, version: Loaded, revision: int | None) -> Loaded:
        with self._database.read() as session:
            state = read_state(session, version.name, version.number).at(revision)
        data = ModelData(self._database, state, version.model)
        model, plan = data.forecaster(), None
        with suppress(
            InputError
        ):  # a plan for other id columns is no plan, and the forecast says what it lacks
            plan = (
                Plan(model, load_table(self._database, state.plan))
                if state.plan and takes_plan(model)
                else None
            )
        size = (
            _BYTES_A_VERSION + (0 if model is version.model else model.nbytes) + (plan.nbytes if plan else 0)
        )
        return replace(
            version,
            model=model,
            nbytes=size,
            revision=state.revision,
            plan=plan,
            warnings=tuple(data.warnings),
        )
