"""Newest-first lists, paged by key so that the last page is as quick as the first."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import orjson
from pydantic import BaseModel, Field
from sqlalchemy import Select, literal, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from leadtime.errors import Invalid

Item = TypeVar("Item")
Order = Sequence[InstrumentedAttribute[Any]]

DEFAULT_LIMIT = 100
LARGEST_LIMIT = 1000
LARGEST_INTEGER = 2**31 - 1


@dataclass(frozen=True)
class Paging:
    limit: int = DEFAULT_LIMIT
    cursor: str | None = None


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


def fetch_page(
    session: Session, statement: Select[Any], order: Order, paging: Paging
) -> tuple[list[Any], str | None]:
    """One page of the records that `statement` selects, and the next cursor.

    `order` is unique and indexed, such as `[Job.created_at, Job.id]`. The largest comes first.
    """
    if paging.cursor:
        after = [literal(value, column.type) for value, column in _read_cursor(paging.cursor, order)]
        statement = statement.where(tuple_(*order) < tuple_(*after))
    statement = statement.order_by(*(column.desc() for column in order)).limit(paging.limit + 1)
    records = list(session.scalars(statement))
    if len(records) <= paging.limit:
        return records, None
    records.pop()
    key = [getattr(records[-1], column.key) for column in order]
    return records, urlsafe_b64encode(orjson.dumps(key)).decode().rstrip("=")


def _read_cursor(cursor: str, order: Order) -> list[tuple[object, InstrumentedAttribute[Any]]]:
    try:
        key = orjson.loads(urlsafe_b64decode(cursor + "=="))
        return [
            (_key_value(value, column.type.python_type), column)
            for value, column in zip(key, order, strict=True)
        ]
    except (ValueError, TypeError, OverflowError):
        raise Invalid(
            "The cursor is not one of this list's. Send the `next` of the page before, or none.",
            ("query", "cursor"),
        ) from None


def _key_value(value: Any, kind: type) -> object:
    if kind is datetime:
        return datetime.fromisoformat(value).astimezone(UTC)
    if type(value) is not kind:
        raise TypeError(kind)
    if isinstance(value, int) and abs(value) > LARGEST_INTEGER:
        raise OverflowError(value)
    if isinstance(value, str) and "\0" in value:
        raise ValueError("Postgres cannot compare text that holds a NUL")
    return value
