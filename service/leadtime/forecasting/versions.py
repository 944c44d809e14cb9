"""Narrowing a loaded version to a series model."""

from leadtime.errors import Invalid
from leadtime.serving.cache import Loaded
from leadtime_models.series.model import SeriesModel


def series_version(loaded: Loaded) -> tuple[Loaded, SeriesModel]:
    if not isinstance(loaded.model, SeriesModel):
        raise Invalid(
            f"Version {loaded.number} of {loaded.name!r} is a table model. Call POST /v1/models/{loaded.name}"
            f"/versions/{loaded.number}/predict, or train with a `horizon` to forecast.",
            ("path", "name"),
        )
    return loaded, loaded.model
