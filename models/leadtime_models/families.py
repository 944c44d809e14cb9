"""The two families of model."""

from typing import TypeAlias

from leadtime_models.series.model import SeriesModel
from leadtime_models.table.model import TableModel

Model: TypeAlias = TableModel | SeriesModel
