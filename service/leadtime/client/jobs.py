"""Following, listing and ending jobs."""

from __future__ import annotations

from typing import cast

from leadtime.client.connection import Connection, segment
from leadtime.client.errors import JobError
from leadtime.client.progress import progress_bar
from leadtime.client.shapes import Job


class Jobs(Connection):
    def wait(self, job: Job) -> Job:
        """The job once it has succeeded; a `JobError` if it fails or is cancelled."""
        with progress_bar(self._progress) as show:
            while job["status"] in ("queued", "running"):
                show(job)
                job = self.job(job["id"], wait=0.5)
        if job["status"] != "succeeded":
            raise JobError(job)
        return job

    def job(self, job_id: str, wait: float = 0) -> Job:
        return cast(Job, self._api.json("GET", f"/v1/jobs/{segment(job_id)}", params={"wait": wait}))

    def jobs(
        self, model: str | None = None, status: str | None = None, limit: int | None = None
    ) -> list[Job]:
        return list(self._api.items("/v1/jobs", limit, model=model, status=status))

    def cancel(self, job_id: str) -> Job:
        return cast(Job, self._api.json("POST", f"/v1/jobs/{segment(job_id)}/cancel"))

    def delete_job(self, job_id: str) -> None:
        self._api.send("DELETE", f"/v1/jobs/{segment(job_id)}", repeatable=False)
