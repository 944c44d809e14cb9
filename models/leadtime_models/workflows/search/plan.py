"""Where a search starts: each kind at its defaults, on rows that leave the validation part unseen."""

from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from leadtime_models.errors import InputError, listing
from leadtime_models.kinds import DEFAULT_KIND, KINDS
from leadtime_models.spec import Spec
from leadtime_models.workflows.resolve import resolve
from leadtime_models.workflows.search.stretches import plan_stretches

Json = dict[str, Any]
_OBJECTIVE = {"loss", "penalties"}


class Start(BaseModel):
    """One kind. What the user set in `given` stays fixed; the rest of `resolved` may be searched."""

    given: Json
    resolved: Json
    takes_time_limit: bool

    @property
    def kind(self) -> str:
        return str(self.given["estimator"]["kind"])

    @property
    def is_default_kind(self) -> bool:
        return KINDS[self.kind] is DEFAULT_KIND


def plan_search(table: pa.Table, spec: Spec, kinds: list[str] | None) -> list[Start]:
    """With no `kinds`: the spec's own kind if it names one, or else all that can honour it."""
    names_kind = "estimator" in spec.model_fields_set
    if kinds is None and names_kind:
        kinds = [spec.estimator.kind]
    if unknown := [kind for kind in kinds or () if kind not in KINDS]:
        raise InputError(
            f"There is no kind {listing(unknown)}. Choose from {listing(KINDS, 20)}.", ("kinds",)
        )
    if names_kind and spec.estimator.kind not in (kinds or ()):
        raise InputError(f"Add {spec.estimator.kind!r} to kinds, or leave out estimator.", ("estimator",))

    starts, refusals = [], []
    for kind in dict.fromkeys(kinds or KINDS):
        try:
            starts.append(_start(table, spec, kind))
        except InputError as refusal:
            refusals.append(refusal)
    if refusals and (kinds or not starts):
        raise refusals[0]
    taken = {option for start in starts for option in start.given["training"]}
    if unused := [
        option for option, value in spec.training if value not in (None, []) and option not in taken
    ]:
        raise InputError(f"No kind in this search takes {listing(unused)}.", ("training", unused[0]))
    # The default kind first and the other networks last, in case time runs out.
    starts.sort(
        key=lambda start: (not start.is_default_kind, start.resolved["training"].get("optimizer") is not None)
    )
    _check_trial_rows(table, Spec.model_validate(starts[0].given))
    return starts


def _start(table: pa.Table, spec: Spec, kind: str) -> Start:
    """Each kind must honour the loss and penalties. Other training options go to kinds that have them."""
    given = spec.model_dump(mode="json", exclude_unset=True)
    given["estimator"] = (given.get("estimator", {}) if kind == spec.estimator.kind else {}) | {"kind": kind}
    training = spec.training.model_dump(mode="json", exclude_none=True)
    objective = {option: value for option, value in training.items() if option in _OBJECTIVE}
    resolved = resolve(given | {"training": objective}, table)
    honoured = resolved.training.model_fields_set
    given["training"] = {option: value for option, value in training.items() if option in honoured}
    return Start(
        given=given, resolved=resolved.model_dump(mode="json"), takes_time_limit="max_seconds" in honoured
    )


def _check_trial_rows(table: pa.Table, spec: Spec) -> None:
    try:
        plan_stretches(table, spec, 1)
    except InputError as error:
        message = "A search splits the rows before the validation part again, and too few are left"
        raise InputError(f"{message}. Of those: {error.message}", ("validation",)) from error
