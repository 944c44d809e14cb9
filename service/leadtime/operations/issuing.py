"""What the route that issues a forecast and its job share: the early checks, and making its batches."""

from collections.abc import Iterator
from typing import Any

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import DataState
from leadtime.datasets.store import load_table
from leadtime.errors import Invalid
from leadtime.forecasting.schemas import ForecastRequest
from leadtime.limits import Limits
from leadtime_models import SeriesModel
from leadtime_models.errors import listing
from leadtime_models.operating.issuing import Batch, issue_series, issue_table
from leadtime_models.operating.plan import takes_plan, usable_columns

_TRIED_CELLS = 20_000


def check_issue(state: DataState, body: ForecastRequest, given: set[str], limits: Limits) -> None:
    """From what the registry knows of the version. `given` names the request's tables."""
    spec = state.version.description["spec"]
    limits.check_option("max_quantiles", len(body.quantiles or ()), "body", "quantiles")
    if spec["horizon"] and (body.horizon or 0) > spec["horizon"]:
        message = f"`horizon` is {body.horizon}, and this version forecasts 1 to {spec['horizon']} steps."
        raise Invalid(f"{message} Ask for those, or train with a longer one.", ("body", "horizon"))
    if "future" not in given and state.plan is None and (spec["known_future"] or not spec["horizon"]):
        needed = (
            f"{listing(spec['known_future'])} for every step ahead"
            if spec["horizon"]
            else "the rows to predict"
        )
        raise Invalid(f"Send {needed} as `future`, or store them as the model's plan.", ("body", "future"))


def series_cells(state: DataState) -> int:
    """The size of a forecast of every series that the version trained on; 0 for a table model."""
    description = state.version.description
    return int(description["details"].get("series", 0) * (description["spec"]["horizon"] or 0))


def is_quick_to_try(state: DataState) -> bool:
    return series_cells(state) <= _TRIED_CELLS


def with_plan(data: ModelData, members: dict[str, Any], plan: str | None) -> dict[str, Any]:
    """The members, with the plan as their `future` if they have none and the version has a use for one."""
    model = data.version
    if "future" in members or plan is None or (isinstance(model, SeriesModel) and not takes_plan(model)):
        return members
    table = load_table(data.database, plan)
    return members | {"future": usable_columns(model, table) if isinstance(model, SeriesModel) else table}


def issue_batches(
    data: ModelData, members: dict[str, Any], share: int = 0, shares: int = 1
) -> Iterator[Batch]:
    """It has read all that it needs from the database by the time it returns."""
    if isinstance(data.version, SeriesModel):
        return issue_series(data.version, data.forecaster(), members, share, shares)
    return iter([issue_table(data.version, members, data.posted())])
