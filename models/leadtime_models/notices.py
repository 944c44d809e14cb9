"""Warnings that travel with a dataset, a version or a reply."""

from pydantic import BaseModel, ConfigDict


class Notice(BaseModel):
    """A warning: a stable code for programs and a sentence for people."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str
