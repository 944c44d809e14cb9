"""Which spec to try next, and which one won. The trials themselves may run anywhere."""

import math
import time
from dataclasses import dataclass

import numpy as np
import optuna
from optuna.trial import TrialState

from leadtime_models.evaluation.search.plan import Json, Start
from leadtime_models.evaluation.search.space import suggest_spec
from leadtime_models.evaluation.search.trial import TrialResult, TrialSpec

# The winner trains on more rows than its trial did, and then once more for the refit.
_FINAL_OVER_TRIAL = 4
_PUBLISHING_SECONDS = 0.5
_SHORTEST_SECONDS = 0.05
_DRAWS_FOR_A_NEW_SPEC = 20


@dataclass(frozen=True)
class _Finished:
    number: int
    spec: Json
    score: float
    result: TrialResult


class Search:
    """Tries each kind's defaults, then whatever Optuna's TPE sampler suggests."""

    def __init__(self, starts: list[Start], trials: int, deadline: float | None) -> None:
        """`deadline` is on `time.monotonic`, and covers training the winner."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._starts = {start.kind: start for start in starts}
        self._trials, self._deadline = trials, deadline
        seed = starts[0].given["training"].get("seed", 0)
        self._study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=len(starts))
        )
        for kind in self._starts:
            self._study.enqueue_trial({"kind": kind})
        self._asked: dict[int, Json] = {}
        self._finished: list[_Finished] = []

    def ask(self) -> TrialSpec | None:
        if len(self._asked) >= self._trials or self.is_over():
            return None
        for _ in range(_DRAWS_FOR_A_NEW_SPEC):
            trial = self._study.ask()
            start = self._starts[trial.suggest_categorical("kind", list(self._starts))]
            spec = start.given if trial.number < len(self._starts) else suggest_spec(trial, start)
            if spec in self._asked.values():
                self._study.tell(trial, state=TrialState.FAIL)
                continue
            self._asked[trial.number] = spec
            rivals = [f.result.curve for f in self._finished if f.spec["estimator"]["kind"] == start.kind]
            return TrialSpec(
                number=trial.number,
                spec=self._limited(spec, self._share(_FINAL_OVER_TRIAL + 1)),
                rivals=rivals,
            )
        return None

    def tell(self, number: int, result: TrialResult | None) -> None:
        """`result` is None for a trial that was pruned or failed."""
        if result is None or result.score is None:
            self._study.tell(number, state=TrialState.PRUNED)
        else:
            self._study.tell(number, result.score)
            self._finished.append(_Finished(number, self._asked[number], result.score, result))

    def is_over(self) -> bool:
        """Whether the time left is needed to train the leader."""
        affordable = self._share(_FINAL_OVER_TRIAL)
        if affordable is None or not self._finished:
            return False
        return affordable <= max(self._ranked()[0][1].result.seconds, _SHORTEST_SECONDS)

    def final_spec(self) -> Json:
        """The winner's. A time limit makes it unrepeatable, so it gets one only if it would run late."""
        winner, left = self._ranked()[0][1], self._share(1)
        if left is None or left >= (_FINAL_OVER_TRIAL - 1) * winner.result.seconds:
            return winner.spec
        return self._limited(winner.spec, left)

    def _limited(self, spec: Json, seconds: float | None) -> Json:
        if seconds is None or not self._starts[spec["estimator"]["kind"]].takes_time_limit:
            return spec
        seconds = min(seconds, spec["training"].get("max_seconds", seconds))
        return spec | {"training": spec["training"] | {"max_seconds": seconds}}

    def leaderboard(self) -> list[Json]:
        return [
            {
                "spec": each.spec,
                "metrics": each.result.metrics,
                "seconds": each.result.seconds,
                "score": score,
            }
            for score, each in self._ranked()
        ]

    def _share(self, parts: int) -> float | None:
        if self._deadline is None:
            return None
        return max((self._deadline - time.monotonic() - _PUBLISHING_SECONDS) / parts, _SHORTEST_SECONDS)

    def _ranked(self) -> list[tuple[float, _Finished]]:
        """Best first. The best of n equally good specs leads by about sqrt(2 ln n) standard errors through
        luck alone, so that much is added to each score against the first trial's. A plain comparison of the
        kinds adds nothing.
        """
        if not self._finished:
            return []
        first = min(self._finished, key=lambda each: each.number)
        luck = math.sqrt(2 * math.log(max(len(self._asked) / len(self._starts), 1)))
        scored = [
            (each.score * (1 + luck * _doubt(each.result, first.result)), each) for each in self._finished
        ]
        return sorted(scored, key=lambda entry: (entry[0], entry[1].number))


def _doubt(result: TrialResult, reference: TrialResult) -> float:
    """The standard error of the ratio of their root mean squared errors, from stretches of time."""
    own, other = np.array(result.block_errors), np.array(reference.block_errors)
    if len(own) != len(other) or len(own) < 2 or not other.any():
        return 0.0
    return float((own - other).std(ddof=1) / math.sqrt(len(own)) / other.mean() / 2)
