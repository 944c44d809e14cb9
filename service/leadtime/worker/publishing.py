"""Train a version and store it. Its number, checkpoint and alias commit with the job's success."""

from contextlib import suppress
from functools import partial
from importlib import metadata

from sqlalchemy.orm import Session

from leadtime.datasets.fingerprint import fingerprint
from leadtime.errors import NotFound
from leadtime.jobs.records import Job
from leadtime.names import CHAMPION
from leadtime.registry.aliases import set_alias
from leadtime.registry.lookup import find_number
from leadtime.registry.versions import add_version, describe
from leadtime.worker.attempt import Attempt, Finish
from leadtime.worker.channel import Json, Message
from leadtime.worker.context import JobContext
from leadtime_models import Model, compare, dumps, train
from leadtime_models.errors import CheckpointError, InputError
from leadtime_models.spec import Spec


class _ChampionMoved(Exception):
    """The champion is no longer the version that the new one was compared with."""


def train_and_publish(
    attempt: Attempt,
    spec: Json,
    result: Json | None = None,
    *,
    rule: str | None = None,
    lineage: Json | None = None,
    finish: Finish | None = None,
) -> None:
    """`result` is what the outcome holds beside the promotion. By default this ends the job."""
    rule, version = rule or attempt.job.arguments["promote"], attempt.compute(fit, spec)
    lineage = {"job": attempt.job.id, "asked": spec} | (lineage or {})
    while True:
        contest = attempt.compute(judge, {}).data if rule == "if_better" else {}
        with suppress(_ChampionMoved):
            (finish or attempt.succeed)(partial(_publish, rule, version, lineage, contest, result or {}))
            return


def load_prior(context: JobContext, spec: Spec) -> Model | None:
    return None if spec.prior_version is None else context.load_version(spec.prior_version)


def fit(context: JobContext, arguments: Json) -> Message:
    spec = Spec.model_validate(arguments)
    context.stage("loading")
    trained = train(context.table, spec, context, context.threads, load_prior(context, spec))
    trained.model.reading = context.given.conventions
    # Whoever sent the table inline has seen no reply about how it was read.
    trained.model.report.warnings.extend(context.given.warnings)
    context.kept = trained
    trained.model.report.release = metadata.version("leadtime")
    trained.model.report.data_hash = fingerprint(context.table)
    return Message(describe(trained.model), dumps(trained.model))


def judge(context: JobContext, _arguments: Json) -> Message:
    """Compare what `fit` trained with whichever version is champion now."""
    number = context.read(lambda session: find_number(session, context.model_name, CHAMPION))
    outcome: Json = {"promote": False, "reason": None, "challenger": None, "champion": None}
    if number is not None:
        context.stage("comparing")
        try:
            comparison = compare(context.kept, context.load_version(number), context.table, context.threads)
            outcome = comparison.model_dump(mode="json")
        except (CheckpointError, InputError, NotFound) as error:
            outcome["reason"] = f"The champion stays, because it could not be scored on this table: {error}"
    return Message(outcome | {"champion_version": number})


def _publish(
    rule: str, version: Message, lineage: Json, contest: Json, result: Json, session: Session, job: Job
) -> Json:
    job.version = add_version(session, job.model, version.data, version.blob, job.dataset_id, lineage)
    champion = find_number(session, job.model, CHAMPION)  # cannot move now: the model is locked
    if rule == "if_better" and champion != contest["champion_version"]:
        raise _ChampionMoved
    promoted, reason = _decide(rule, champion, contest)
    if promoted:
        set_alias(session, job.model, CHAMPION, job.version, job.submitted_by)
    scores = {name: value for name, value in contest.items() if name != "promote"}
    return result | scores | {"promoted": promoted, "reason": reason, "champion_version": champion}


def _decide(rule: str, champion: int | None, contest: Json) -> tuple[bool, str]:
    if rule in ("always", "never"):
        return rule == "always", f"promote is {rule!r}."
    if champion is None:
        return True, "The model had no champion."
    if rule == "first":
        return (
            False,
            f"Version {champion} stays champion. To replace it, set promote to 'if_better' or 'always'.",
        )
    return contest["promote"], contest["reason"]
