"""Runs a search: its trials are spread over the workers, and the winner is trained."""

import time

from leadtime.worker.attempt import Attempt
from leadtime.worker.channel import Json, Message
from leadtime.worker.context import JobContext
from leadtime.worker.fan_out import FinishedPart, fan_out
from leadtime.worker.publishing import fit, judge, load_prior, train_and_publish
from leadtime.worker.task import Task
from leadtime_models.spec import Spec
from leadtime_models.workflows.folds import Fold
from leadtime_models.workflows.search.plan import Start, plan_search
from leadtime_models.workflows.search.stretches import plan_stretches


def plan(context: JobContext, arguments: Json) -> Message:
    starts = plan_search(context.table, Spec.model_validate(arguments["spec"]), arguments["kinds"])
    stretches = plan_stretches(context.table, Spec.model_validate(starts[0].given))
    return Message(
        {
            "starts": [each.model_dump() for each in starts],
            "stretches": [each.model_dump() for each in stretches],
        }
    )


def run(attempt: Attempt) -> None:
    from leadtime_models.workflows.search.study import Search  # the API process has no use for Optuna
    from leadtime_models.workflows.search.trial import TrialResult, TrialSpec

    arguments = attempt.job.arguments
    deadline = arguments["max_seconds"] and time.monotonic() + arguments["max_seconds"]
    planned = attempt.compute(plan, arguments).data
    stretches = {"stretches": planned["stretches"]}
    search = Search([Start(**start) for start in planned["starts"]], arguments["trials"], deadline)
    outcomes: Json = {"trials": 0, "pruned": 0, "failed": []}

    def explore() -> Json | None:
        attempt.report("searching", outcomes["trials"], arguments["trials"])
        trial = search.explore()
        return None if trial is None else trial.model_dump() | stretches

    def confirm() -> Json | None:
        if (trial := search.confirm()) is None:
            return None
        attempt.report("confirming")
        return trial.model_dump() | stretches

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


def run_part(context: JobContext, arguments: Json) -> Message:
    from leadtime_models.workflows.search.trial import TrialSpec, run_trial

    trial = TrialSpec(**arguments)
    stretches = [Fold(**each) for each in arguments["stretches"]]
    result = run_trial(
        context.table, trial, stretches, context.threads, load_prior(context, Spec.model_validate(trial.spec))
    )
    return Message({} if result is None else result.model_dump())


TASK = Task(run, (plan, fit, judge), run_part)
