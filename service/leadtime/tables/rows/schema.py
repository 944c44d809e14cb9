"""The pydantic schema of one version's predict body. It alone decides what JSON is accepted."""

import struct
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import chain
from operator import iadd, itemgetter
from typing import Annotated, Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    create_model,
)

from leadtime.limits import Limits
from leadtime.tables.cells.words import BOOLEAN_WORDS
from leadtime.tables.json_tables import check_records
from leadtime.tables.rows.json_schema import add_forms
from leadtime_models.data.names import bind_names
from leadtime_models.data.types import ColumnType, Feature
from leadtime_models.errors import InputError, listing

Row = tuple[Any, ...]

_REMEMBERED_CHARACTERS = 16 * 1024
_Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
_Bit = Annotated[float, Field(strict=True, ge=0, le=1, multiple_of=1)]


def _truth(word: str) -> bool:
    if word not in BOOLEAN_WORDS:
        raise ValueError("not a boolean")
    return BOOLEAN_WORDS[word]


# A column of yes and no trains as a boolean, so the same cells must predict.
_Word = Annotated[StrictStr, AfterValidator(_truth), WithJsonSchema({"enum": list(BOOLEAN_WORDS)})]
_EXPECTED: dict[ColumnType, str] = {
    "number": "a number",
    "boolean": "true, false, 0, 1, yes or no",
    "category": "text, a number or a boolean",
    "time": "a time as text or a number",
}


class FeatureCells(NamedTuple):
    """Valid rows in the order of the features, split as a model takes them."""

    numbers: NDArray[np.float64]  # [rows, number and boolean features]
    others: list[list[Any]]  # the JSON values of each category or time feature


class _Envelope(BaseModel):
    model_config = ConfigDict(extra="forbid")

    columns: list[StrictStr | StrictInt] | None = Field(
        None, fail_fast=True, description="The names of each row's cells, in any order. Others are ignored."
    )
    index: Any = Field(None, description="As pandas writes it. Ignored.")


class PredictSchema:
    """Brings each of the three forms of a table into the order of the features, then checks each cell."""

    def __init__(self, features: Sequence[Feature], limits: Limits) -> None:
        self.features = features
        self.names = [feature.name for feature in features]
        self.limits = limits
        is_plain = [feature.type in ("number", "boolean") for feature in features]
        self._other_places = [place for place, plain in enumerate(is_plain) if not plain]
        self._last_bound: tuple[list[Any], list[int]] = (self.names, list(range(len(features))))

    def validate(self, table: Any, first_row: int = 0) -> list[Row]:
        """The table's rows. `first_row` is how many came before them in the same request."""
        try:
            body = self._model.model_validate(table, context=first_row)
        except ValidationError as error:
            raise self._explain(error, first_row) from None
        rows: list[Row] = body.data  # type: ignore[attr-defined]
        return rows

    def split(self, rows: list[Row]) -> FeatureCells:
        cells, width, others = reduce(iadd, rows, list[Any]()), len(self.names), []
        for place in reversed(self._other_places):
            others.append(cells[place::width])
            del cells[place::width]
            width -= 1
        try:
            numbers = np.frombuffer(bytearray(struct.pack(f"{len(cells)}d", *cells)))  # twice NumPy's speed
        except struct.error:  # an empty cell
            numbers = np.array(cells, np.float64)
        return FeatureCells(numbers.reshape(len(rows), width), others[::-1])

    def json_schema(self) -> dict[str, Any]:
        return add_forms(self._model.model_json_schema(), self.names)

    def places(self, columns: list[Any] | None) -> list[int]:
        """Where each feature is in a row. A caller sends the same names again and again."""
        columns = self.names if columns is None else columns
        last_columns, places = self._last_bound
        if columns != last_columns:
            self.limits.check_shape(0, len(columns))
            given = [str(name) for name in columns]
            places = bind_names(self.names, given, ("columns",))
            if sum(map(len, given)) + len(given) <= _REMEMBERED_CHARACTERS:
                self._last_bound = (given, places)
        return places

    @cached_property
    def _model(self) -> type[BaseModel]:
        text = Annotated[str, Field(strict=True, max_length=self.limits.max_cell_length)]
        cells: dict[ColumnType, Any] = {
            "number": _Number | None,
            "boolean": StrictBool | _Bit | _Word | None,
            "category": text | StrictInt | _Number | StrictBool | None,
            "time": text | StrictInt | _Number | None,
        }
        row: Any = tuple.__class_getitem__(tuple(cells[feature.type] for feature in self.features))
        data = Annotated[list[row], Field(min_length=1, fail_fast=True), BeforeValidator(self._arrange)]
        return create_model("PredictBody", __base__=_Envelope, data=(data, ...))

    def _arrange(self, rows: Any, info: ValidationInfo) -> Any:
        if type(rows) is not list or not rows or "columns" not in info.data:
            return rows  # pydantic refuses these itself
        columns, first_row = info.data["columns"], info.context or 0
        self.limits.check_shape(first_row + len(rows), len(self.names))
        if columns is None and type(rows[0]) is dict:
            return self._from_records(rows, first_row)
        _require(rows, list, first_row, "a list of cells")
        places = self.places(columns)
        width = len(columns or places)
        if set(map(len, rows)) != {width}:
            raise self._wrong_width(rows, width, columns is not None, first_row)
        return rows if columns is None or columns == self.names else list(map(_picker(places), rows))

    def _from_records(self, records: list[Any], first_row: int) -> list[Row]:
        _require(records, dict, first_row, "an object, as the first row is")
        try:
            return list(map(_picker(self.names), records))
        except KeyError:
            keys = list(dict.fromkeys(chain.from_iterable(records)))
        check_records(len(records), len(self.names), self.limits)
        bound = [keys[place] for place in bind_names(self.names, keys, ("data",))]
        return [tuple(map(record.get, bound)) for record in records]

    def _wrong_width(self, rows: list[list[Any]], width: int, named: bool, first_row: int) -> InputError:
        index = next(index for index, row in enumerate(rows) if len(row) != width)
        wanted = (
            f"`columns` names {width}. Give one value for each, with null for an empty cell."
            if named
            else f"this version takes {width}: {listing(self.names)}. Keep that order, or send `columns`."
        )
        row = first_row + index
        return InputError(f"Row {row + 1} has a width of {len(rows[index])}, but {wanted}", ("data", row))

    def _explain(self, error: ValidationError, first_row: int) -> InputError:
        fault = error.errors(include_url=False)[0]
        loc, kind = fault["loc"], fault["type"]
        if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
            return cause
        if len(loc) >= 3 and loc[0] == "data":
            row, feature = first_row + int(loc[1]), self.features[int(loc[2])]
            expected = _EXPECTED[feature.type]
            if kind == "string_too_long":
                subject = f"The length of the cell in column {feature.name!r}, row {row + 1},"
                self.limits.check_size("max_cell_length", len(fault["input"]), subject)
            return InputError(
                f"Column {feature.name!r} must hold {expected}, but row {row + 1} is "
                f"{_shown(fault['input'])}. An empty cell is null.",
                ("data", row, feature.name),
            )
        if kind == "extra_forbidden":
            return InputError(
                f"Unknown member {listing(loc)}. A table has `columns`, `data` and `index`.", loc
            )
        if loc[:1] == ("columns",):
            return InputError("`columns` must be a list of names.", loc[:2])
        form = '{"columns": [NAME, ...], "data": [[VALUE, ...], ...]} or {"data": [{NAME: VALUE, ...}, ...]}'
        return InputError(f"Send a table with at least one row, as {form}.", loc[:1])


def _picker(keys: Sequence[Any]) -> Callable[[Any], Row]:
    """`itemgetter`, but giving a tuple for any number of keys."""
    return itemgetter(*keys) if len(keys) > 1 else lambda row: tuple(row[key] for key in keys)


def _require(rows: list[Any], kind: type, first_row: int, expected: str) -> None:
    if set(map(type, rows)) != {kind}:
        index = next(index for index, row in enumerate(rows) if type(row) is not kind)
        row = first_row + index
        raise InputError(f"Row {row + 1} must be {expected}, but is {_shown(rows[index])}.", ("data", row))


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return repr(value[:60]) if isinstance(value, str) else orjson.dumps(value, default=str).decode()
