"""Try kinds and their options, and train the best as a version."""

import time

import pyarrow as pa
from pydantic import Field

from leadtime.http.examples import TRAIN_TABLE
from leadtime.jobs.attempt import Attempt
from leadtime.jobs.channel import Json, Message
from leadtime.jobs.fan_out import FinishedPart, fan_out
from leadtime.jobs.kind import JobKind, JobRequest
from leadtime.jobs.publishing import load_prior, train_and_publish
from leadtime.jobs.workbench import Workbench
from leadtime.limits import Limits
from leadtime_models.errors import InputError
from leadtime_models.evaluation.search.plan import Start, plan_search
from leadtime_models.spec import Spec


class SearchRequest(JobRequest):
    """Compare kinds and their options on the rows before the validation part. The winner becomes a version,
    whose metrics come from rows that the search never saw. Options that the body sets stay fixed.
    """

    kinds: list[str] | None = Field(
        None, min_length=1, description="By default, all that can honour the spec."
    )
    trials: int = Field(50, ge=1, description="The first are each kind's defaults.")
    max_seconds: float | None = Field(None, gt=0, description="For the trials and the winner's training.")

    def check(self, table: pa.Table, limits: Limits) -> list[Spec]:
        limits.check_option("max_trials", self.trials, "trials")
        starts = plan_search(table, self.spec, self.kinds)
        if self.kinds and self.trials < len(starts):
            raise InputError(f"Trying {len(starts)} kinds takes at least {len(starts)} trials.", ("trials",))
        return [Spec.model_validate(start.resolved) for start in starts]


def plan(bench: Workbench, arguments: Json) -> Message:
    starts = plan_search(bench.table, Spec.model_validate(arguments["spec"]), arguments["kinds"])
    return Message({"starts": [start.model_dump() for start in starts]})


def run(attempt: Attempt) -> None:
    from leadtime_models.evaluation.search.study import Search  # the API process has no use for Optuna
    from leadtime_models.evaluation.search.trial import TrialResult, TrialSpec

    arguments = attempt.job.arguments
    deadline = arguments["max_seconds"] and time.monotonic() + arguments["max_seconds"]
    starts = [Start(**start) for start in attempt.compute(plan, arguments).data["starts"]]
    search = Search(starts, arguments["trials"], deadline)
    outcomes: Json = {"trials": 0, "pruned": 0, "failed": []}

    def explore() -> Json | None:
        attempt.report("searching", outcomes["trials"], arguments["trials"])
        trial = search.explore()
        return None if trial is None else trial.model_dump()

    def confirm() -> Json | None:
        if (trial := search.confirm()) is None:
            return None
        attempt.report("confirming")
        return trial.model_dump()

    def tell(part: FinishedPart) -> None:
        search.tell(TrialSpec(**part.arguments), TrialResult(**part.result) if part.result else None)

    def count_and_tell(part: FinishedPart) -> None:
        outcomes["trials"] += 1
        if part.error:
            outcomes["failed"].append({"spec": part.arguments["spec"], "error": part.error})
        elif not part.result:
            outcomes["pruned"] += 1
        tell(part)

    fan_out(attempt, explore, count_and_tell, search.must_stop_exploring)
    standings = search.standings
    if standings.entries:
        fan_out(attempt, confirm, tell, search.must_stop)
        result = {"leaderboard": standings.leaderboard(), "summary": search.summary(), **outcomes}
        train_and_publish(attempt, search.final_spec(), result)
    else:
        reasons = [trial["error"]["message"] for trial in outcomes["failed"]]
        attempt.fail("no_trial_succeeded", " ".join(["No trial gave a score.", *reasons[:1]]))


def run_part(bench: Workbench, arguments: Json) -> Message:
    from leadtime_models.evaluation.search.trial import TrialSpec, run_trial

    trial = TrialSpec(**arguments)
    result = run_trial(bench.table, trial, bench.threads, load_prior(bench, Spec.model_validate(trial.spec)))
    return Message({} if result is None else result.model_dump())


EXAMPLE = {name: TRAIN_TABLE[name] for name in ("table", "target")} | {
    "kinds": ["linear", "boosting"],
    "trials": 2,
}
KIND = JobKind("search", "Search for the best kind and options", SearchRequest, EXAMPLE, run, run_part)
