"""What a retraining trains: the champion's spec as it was asked for, on the model's data."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from leadtime.actuals.state import DataState, is_later
from leadtime.jobs.kinds.train import TrainRequest
from leadtime.jobs.records import Json
from leadtime.registry.records import VersionRecord
from leadtime.tables.requests import validated

# The data are in long form, which no longer shows these.
_READ_FROM_WIDE_TABLES = ("time", "series", "features", "static", "missing_rows")


class RetrainRequest(BaseModel):
    """Train the champion's spec again, as it was asked for, on the model's data. A member of a training
    body replaces the champion's, and null removes it. `promote` is `if_better` by default."""

    model_config = ConfigDict(extra="allow")


def retrain_request(state: DataState, overrides: Json) -> TrainRequest:
    """An imported version has only its spec with the defaults filled in."""
    description = state.version.description
    asked: Json = state.version.lineage.get("asked") or description["spec"]
    if any(warning["code"] == "unpivoted" for warning in description["warnings"]):
        asked = asked | {name: description["spec"][name] for name in _READ_FROM_WIDE_TABLES}
    last = max(state.revisions, key=lambda revision: revision.last_time, default=None)
    if last is not None and not is_later(state.uploaded_end, last.data_end):
        asked = asked | {"through": last.through}
    elif state.learnt:  # it came with a revision that has been taken back
        asked = asked | {"through": None}
    members = {name: value for name, value in (asked | overrides).items() if value is not None}
    return validated(TrainRequest, {"promote": "if_better"} | members, "body")


def retrained_lineage(state: DataState) -> dict[str, Any]:
    return {
        "revisions": [revision.number for revision in state.revisions],
        "uploaded_end": state.uploaded_end,
    }


def has_new_actuals(state: DataState, trained: VersionRecord) -> bool:
    """Whether the data differ from what that version learnt from."""
    learnt = set(trained.lineage.get("revisions", ()))
    fresh = (
        each.number not in learnt and (each.added or each.changed)
        for each in state.revisions
        if each.created_at > state.uploaded_at or is_later(each.data_end, state.uploaded_end)
    )
    return any(fresh) or not learnt <= {revision.number for revision in state.revisions}
