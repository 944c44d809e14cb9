"""What the job routes give back."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from leadtime.jobs.records import Status


class Progress(BaseModel):
    stage: str
    done: int | None
    total: int | None


class JobError(BaseModel):
    code: str
    message: str


class JobReply(BaseModel):
    model_config = ConfigDict(from_attributes=True, title="Job")

    id: str
    kind: str
    model: str
    spec: dict[str, Any] | None = Field(description="As it was asked for, with no defaults filled in.")
    dataset: str | None = Field(description="The table that it was given, which may since have gone.")
    status: Status
    attempts: int = Field(description="How often it has been started. A clean shutdown does not count.")
    progress: Progress | None
    version: int | None = Field(description="The version it made.")
    result: dict[str, Any] | None
    error: JobError | None
    created_at: datetime
    started_at: datetime | None = Field(description="When its latest attempt started.")
    finished_at: datetime | None


JobId = Annotated[str, Path(description="The job's `id`.")]
