"""Stored tables."""

from __future__ import annotations

from leadtime.client import frames, shapes
from leadtime.client.connection import Connection
from leadtime.client.frames import Table
from leadtime.client.shapes import ReadOptions


class Datasets(Connection):
    def upload(
        self, table: Table, read: ReadOptions | None = None, temporary: bool = False
    ) -> shapes.Dataset:
        """Store a table once, to train on it several times. A `temporary` one goes after a week, unless a
        version needs it."""
        body = frames.table_body(table)
        dataset: shapes.Dataset = self._api.json(
            "POST", "/v1/datasets", params={**(read or {}), "temporary": temporary}, repeatable=False, **body
        )
        frames.warn(dataset["warnings"])
        return dataset
