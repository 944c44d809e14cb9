"""Refuses, before a job exists, whatever is known to fail from its spec and its table."""

from itertools import pairwise

import pyarrow as pa

from leadtime.db.engine import Database
from leadtime.errors import NotFound
from leadtime.jobs.kind import JobRequest
from leadtime.limits import Limits
from leadtime.registry.lookup import get_version
from leadtime.registry.versions import load_checkpoint
from leadtime.spec_limits import check_categories
from leadtime_models import Model, loads, resolve
from leadtime_models.errors import CheckpointError, InputError
from leadtime_models.spec import Spec
from leadtime_models.table_training import check_prior


def admit(database: Database, limits: Limits, name: str, request: JobRequest, table: pa.Table) -> None:
    if request.horizon is not None:
        limits.check_option("max_horizon", request.horizon, "horizon")
    spec = resolve(request.spec, table)
    _check_network_size(spec, limits)
    check_categories(spec, table, limits)
    if spec.prior_version is not None:
        check_prior(spec, table, _load_prior(database, name, spec.prior_version))
    request.check(table, limits)


def _check_network_size(spec: Spec, limits: Limits) -> None:
    """For the kinds whose layers are the caller's to choose. The others bound their own options."""
    widths: list[int] = getattr(spec.estimator, "widths", [])
    limits.check_option("max_layers", len(widths), "estimator", "n_latent")
    outputs = len(spec.targets) * (spec.horizon or 1)
    sizes = [len(spec.features or ()), *widths, outputs] if widths else []
    parameters = sum((inputs + 1) * width for inputs, width in pairwise(sizes))
    if reason := limits.excess("max_parameters", parameters, f"The number of parameters ({parameters:,})"):
        raise InputError(reason, ("estimator", "n_latent"))


def _load_prior(database: Database, name: str, number: int) -> Model:
    try:
        with database.read() as session:
            checkpoint = load_checkpoint(session, name, get_version(session, name, number).number)
        return loads(checkpoint)
    except (NotFound, CheckpointError) as error:
        message = f"The prior penalty names version {number}, which cannot be used. {error}"
        raise InputError(message, ("training", "penalties")) from None
