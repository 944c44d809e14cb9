"""What a retraining trains: the champion's spec as it was asked for, on the model's data."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from leadtime.actuals.state import DataState
from leadtime.jobs.kinds.train import TrainRequest
from leadtime.jobs.records import Json
from leadtime.registry.records import VersionRecord
from leadtime.tables.requests import validated


class RetrainRequest(BaseModel):
    """Train the champion's spec again, as it was asked for, on the model's data. A member of a training
    body replaces the champion's, and null removes it. `promote` is `if_better` by default."""

    model_config = ConfigDict(extra="allow")


def retrain_request(version: VersionRecord, overrides: Json) -> TrainRequest:
    """An imported version has only its spec with the defaults filled in."""
    asked: Json = version.lineage.get("asked") or version.description["spec"]
    members = {name: value for name, value in (asked | overrides).items() if value is not None}
    return validated(TrainRequest, {"promote": "if_better"} | members, "body")


def retrained_lineage(state: DataState) -> dict[str, Any]:
    version = state.version
    return {
        "revisions": [revision.number for revision in state.revisions],
        "uploaded_end": version.lineage.get("uploaded_end", version.description.get("data_end")),
    }


def has_new_actuals(state: DataState, trained: VersionRecord) -> bool:
    """Whether the data differ from what that version learnt from."""
    learnt = set(trained.lineage.get("revisions", ()))
    fresh = (each for each in state.revisions if each.number not in learnt and (each.added or each.changed))
    return any(fresh) or not learnt <= {revision.number for revision in state.revisions}
