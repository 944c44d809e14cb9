"""Loaded versions, held in memory up to a bound. Used only from the event loop, so it needs no lock."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

import structlog

from leadtime.db.engine import Database
from leadtime.errors import Conflict
from leadtime.registry.catalog import Catalog
from leadtime.registry.versions import load_checkpoint
from leadtime.settings import Settings
from leadtime.tables.rows.reader import RowReader
from leadtime_models import Model, TableModel, loads
from leadtime_models.errors import CheckpointError

# What a version holds beside its model: Python objects, and the schema of its predict body.
_BYTES_A_VERSION = 64 * 1024
_BYTES_A_FEATURE = 2 * 1024

_Key = tuple[str, int]


@dataclass(frozen=True, slots=True, eq=False)
class Loaded:
    name: str
    number: int
    model: Model
    reader: RowReader | None  # for a table model
    nbytes: int


class Predictors:
    """Drops the least recently used version first. A number is never reused and a version never
    changes, so nothing here goes stale: the catalog alone says what a name means now."""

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

    async def get(self, name: str, ref: str) -> Loaded:
        key = (name, self._catalog.peek(name, ref) or await self._catalog.resolve(name, ref))
        if loaded := self._loaded.get(key):
            self._loaded.move_to_end(key)
            return loaded
        if key not in self._loading:
            self._loading[key] = asyncio.create_task(self._load(key))
        # Shielded, so that one caller who gives up does not cancel the load for the others.
        return await asyncio.shield(self._loading[key])

    async def _load(self, key: _Key) -> Loaded:
        try:
            loaded = await asyncio.to_thread(self._read, *key)
        finally:
            del self._loading[key]
        self._loaded[key] = loaded
        self.nbytes += loaded.nbytes
        # The newest stays even if it alone is over the bound, or every request would load it again.
        while self.nbytes > self._settings.cache_bytes and len(self._loaded) > 1:
            self.nbytes -= self._loaded.popitem(last=False)[1].nbytes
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
