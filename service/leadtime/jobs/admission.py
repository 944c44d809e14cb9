"""Refuses, before a job exists, whatever is known to fail from its spec and its table."""

from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.db.engine import Database
from leadtime.errors import NotFound
from leadtime.jobs.kind import JobRequest
from leadtime.limits import Limits
from leadtime.registry.lookup import get_version
from leadtime.registry.versions import load_checkpoint
from leadtime.tables.raw import shown
from leadtime_models import Model, loads
from leadtime_models.data.types import column_type
from leadtime_models.errors import CheckpointError, InputError
from leadtime_models.kinds.cnn import Cnn
from leadtime_models.kinds.lstm import Lstm
from leadtime_models.spec import Spec
from leadtime_models.table.training import check_prior


def admit(database: Database, limits: Limits, name: str, request: JobRequest, table: pa.Table) -> None:
    if request.horizon is not None:
        limits.check_option("max_horizon", request.horizon, "horizon")
    specs = request.check(table, limits)
    for spec in specs:
        _check_network_size(spec, limits)
    spec = specs[0]  # they share their columns and penalties
    check_categories(spec, table, limits)
    if spec.prior_version is not None:
        check_prior(spec, table, _load_prior(database, name, spec.prior_version))


def check_categories(spec: Spec, table: pa.Table, limits: Limits) -> None:
    """Only the columns that the resolved spec uses count."""
    if table.num_rows <= limits.max_categories:
        return
    declared = {*spec.series_columns, *spec.categorical}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in declared or (name in (spec.features or ()) and column_type(column.type) == "category"):
            distinct = len(pc.unique(column))
            subject = f"The number of categories in column {shown(name)} ({distinct:,})"
            if reason := limits.excess("max_categories", distinct, subject):
                raise InputError(f"{reason} A column of row ids is best left out of features.", ("features",))


def _check_network_size(spec: Spec, limits: Limits) -> None:
    """For the kinds whose layers are the caller's to choose. The others bound their own options."""
    widths: list[int] = getattr(spec.estimator, "widths", [])
    limits.check_option("max_layers", len(widths), "estimator", "n_latent")
    outputs = len(spec.targets) * (spec.horizon or 1)
    sizes = [len(spec.features or ()), *widths, outputs] if widths else []
    parameters = sum((inputs + 1) * width for inputs, width in pairwise(sizes))
    if isinstance(spec.estimator, Lstm | Cnn):
        parameters = spec.estimator.encoder_parameters
    if reason := limits.excess("max_parameters", parameters, f"The number of parameters ({parameters:,})"):
        raise InputError(reason, ("estimator", "n_latent" if widths else "width"))


def _load_prior(database: Database, name: str, number: int) -> Model:
    try:
        with database.read() as session:
            checkpoint = load_checkpoint(session, name, get_version(session, name, number).number)
        return loads(checkpoint)
    except (NotFound, CheckpointError) as error:
        message = f"The prior penalty names version {number}, which cannot be used. {error}"
        raise InputError(message, ("training", "penalties")) from None
