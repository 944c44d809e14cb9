"""How a kind of job is run. Each is one file in `tasks/`."""

from collections.abc import Callable
from dataclasses import dataclass

from leadtime.worker.attempt import Attempt, StoreOutput
from leadtime.worker.context import Step


@dataclass(frozen=True)
class Task:
    run: Callable[[Attempt], None]  # in the worker; it ends by calling `attempt.succeed`
    steps: tuple[Step, ...]  # all that `run` passes to `attempt.compute`
    part: Step | None = None  # the step of each part, for `fan_out`
    store_output: StoreOutput | None = None  # for what a part gives as it goes
