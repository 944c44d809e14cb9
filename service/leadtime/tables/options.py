"""The query options that settle what a file leaves ambiguous."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal, cast

from chardet.registry import lookup_encoding
from pydantic import AfterValidator, BaseModel, Field

from leadtime.tables.expected import Expected, Role
from leadtime_models.data.names import name_key
from leadtime_models.errors import InputError

DateOrder = Literal["dmy", "mdy"]
Decimal = Literal["comma", "point"]
MAX_HEADER_ROW = 2**20  # the rows of a sheet
_DECLARATION = r"^[\s\S]+:(category|number|time)$"


def _check_declaration(option: str) -> str:
    if not re.fullmatch(_DECLARATION, option):
        raise ValueError("write it as COLUMN:category, COLUMN:number or COLUMN:time")
    return option


def _check_encoding(name: str) -> str:
    if encoding := lookup_encoding(name):
        return str(encoding)
    raise ValueError("give a text encoding, such as utf-8, windows-1250 or cp932")


_Declaration = Annotated[
    str, AfterValidator(_check_declaration), Field(json_schema_extra={"pattern": _DECLARATION})
]


class ReadQuery(BaseModel):
    date_order: DateOrder | None = Field(
        None,
        description="Whether 01/02/2024 has the day or the month first, where no day is past 12. Also "
        "settles 24-01-31.",
    )
    decimal: Decimal | None = Field(None, description="The decimal mark, which settles 1,234 and 1.234.")
    sheet: str | None = Field(None, description="The sheet, where a workbook has several filled ones.")
    header_row: int | None = Field(
        None,
        ge=1,
        le=MAX_HEADER_ROW,
        description="The row that names the columns, counted from 1. It also picks one of several tables "
        "that lie one under another.",
    )
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = Field(
        None, description="The text encoding of a CSV file, such as windows-1250."
    )
    missing: list[str] = Field(
        [], max_length=100, description="A cell that means no value, such as -200. Repeatable."
    )
    type: list[_Declaration] = Field(
        [],
        description="COLUMN:category, COLUMN:number or COLUMN:time. Repeatable. A declared category keeps "
        "every spelling.",
    )

    def declared_types(self) -> dict[str, Role]:
        pairs = (option.rpartition(":") for option in self.type)
        return {name_key(name): cast(Role, kind) for name, _, kind in pairs}


@dataclass(frozen=True)
class ReadOptions:
    query: ReadQuery = field(default_factory=ReadQuery)
    expected: Expected = field(default_factory=Expected)
    shared: bool = False  # the query is for several tables, so a column that it names may be in another

    @property
    def missing(self) -> list[str]:
        """The user's own spellings of a missing value, those of the training file included."""
        given = [*self.expected.conventions.get("missing", ()), *self.query.missing]
        return list(dict.fromkeys(spelling.strip() for spelling in given))

    def role(self, name: str) -> Role | None:
        declared = self.query.declared_types().get(name_key(name)) if self.query.type else None
        return declared or self.expected.role(name)

    def refuse_file_options(self, format_name: str, honoured: tuple[str, ...] = ()) -> None:
        for option in ("sheet", "header_row", "encoding"):
            if getattr(self.query, option) is not None and option not in honoured and not self.shared:
                message = f"The option {option} does not apply to {format_name}. Leave it out."
                raise InputError(message, ("query", option))
