"""Which trial to run next, within the time allowed. The trials themselves may run anywhere."""

import math
import time

import optuna
from optuna.trial import TrialState

from leadtime_models.errors import listing
from leadtime_models.workflows.search.plan import Json, Start
from leadtime_models.workflows.search.space import suggest_spec
from leadtime_models.workflows.search.standings import Entry, Standings
from leadtime_models.workflows.search.stretches import STRETCHES
from leadtime_models.workflows.search.trial import TrialResult, TrialSpec

# In units of a spec's time on the latest stretch. The winner has more rows, and may stop later.
_WINNER_COST, _LEAST_WINNER_COST = 2.5, 2.0
_PUBLISHING_SECONDS = 0.5
_SHORTEST_SECONDS = 0.05
_DRAWS_FOR_A_NEW_SPEC = 20


class Search:
    """Explores each kind's defaults, then what Optuna's TPE sampler suggests; then confirms the leader."""

    def __init__(self, starts: list[Start], trials: int, deadline: float | None) -> None:
        """`deadline` is on `time.monotonic`, and covers training the winner."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._starts = {start.kind: start for start in starts}
        self._trials, self._deadline = trials, deadline or math.inf
        seed = starts[0].given["training"].get("seed", 0)
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        for kind in self._starts:
            self._study.enqueue_trial({"kind": kind})
        self._asked: dict[int, Json] = {}
        self._confirming: set[tuple[int, int]] = set()
        self._ended: set[int] = set()
        self._is_plain = trials <= len(starts)  # a comparison of the kinds' defaults, and no more
        # The default kind is so seldom beaten on later rows that only a plain comparison does not favour it.
        favours_default = starts[0].is_default_kind and not self._is_plain
        self.standings = Standings(range(1 if favours_default else len(starts)))

    def explore(self) -> TrialSpec | None:
        if len(self._asked) >= self._trials or self.must_stop_exploring():
            return None
        for _ in range(_DRAWS_FOR_A_NEW_SPEC):
            trial = self._study.ask()
            start = self._starts[trial.suggest_categorical("kind", list(self._starts))]
            is_default = trial.number < len(self._starts)
            spec = start.given if is_default else suggest_spec(trial, start)
            if spec in self._asked.values():
                self._study.tell(trial, state=TrialState.FAIL)
                continue
            self._asked[trial.number] = spec
            if is_default:  # so that there is a winner however short the time; later trials are just stopped
                sharing = self._trials - trial.number if self._is_plain else 1
                spec = self._limited(spec, self._left() / (sharing + _WINNER_COST))
            rivals = [e.result.curve for e in self.standings.entries.values() if e.kind == start.kind]
            return TrialSpec(number=trial.number, spec=spec, rivals=rivals)
        return None

    def confirm(self) -> TrialSpec | None:
        """The favourite and the first finalist on an earlier stretch, which had no say in picking either."""
        contenders = self._contenders()[:2]
        for stretch in range(STRETCHES - 1, 0, -1) if len(contenders) > 1 else ():  # the quickest first
            for entry in contenders:
                if (entry.number, stretch) not in self._confirming and not contenders[0].failed_on(stretch):
                    self._confirming.add((entry.number, stretch))
                    return TrialSpec(number=entry.number, spec=entry.spec, stretch=stretch)
        return None

    def tell(self, trial: TrialSpec, result: TrialResult | None) -> None:
        """`result` is None for a trial that was pruned or failed."""
        number, entries = trial.number, self.standings.entries
        self._ended.add(number)
        if trial.stretch:
            entries[number].earlier[trial.stretch] = result.score if result else None
        elif result is None:
            self._study.tell(number, state=TrialState.PRUNED)
        else:
            self._study.tell(number, result.score)
            entries[number] = Entry(number, self._asked[number], result)

    def must_stop_exploring(self) -> bool:
        """Whether the time left is needed to confirm a leader, and to train the winner.

        With no leader, the kinds' defaults are still worth comparing; but one found by tuning must be tested.
        """
        seconds = [entry.result.seconds for entry in self._contenders()]
        if self._is_plain:  # each kind has its share of the time, so only their overheads can use it up
            return self._left() <= max(seconds, default=-math.inf)
        # Fewer rows seldom train much sooner, and most finalists fall at their first test.
        confirming = (STRETCHES - 1) * sum(seconds[:2]) + sum(seconds[2:])
        is_tuning = len(self._asked) > len(self._starts)
        return 0 in self._ended and self.must_stop(confirming if is_tuning or len(seconds) > 1 else 0)

    def must_stop(self, reserve: float = 0) -> bool:
        """Whether the time left, less `reserve`, is needed to train the winner."""
        seconds = [max(entry.result.seconds, _SHORTEST_SECONDS) for entry in self._contenders()[:2]]
        return bool(seconds) and self._left() - reserve <= _WINNER_COST * max(seconds)

    def summary(self) -> str:
        untried = [kind for number, kind in enumerate(self._starts) if number not in self._ended]
        return self.standings.summary() + (f" The search ended before {listing(untried)}." if untried else "")

    def final_spec(self) -> Json:
        """The winner's. A time limit makes it unrepeatable, so it gets one only if it could run late."""
        winner, left = self.standings.winner, self._left()
        if winner.result.cut_short or left < _LEAST_WINNER_COST * winner.result.seconds:
            return self._limited(winner.spec, left)
        return winner.spec

    def _contenders(self) -> list[Entry]:
        if not self.standings.entries:
            return []
        return [self.standings.favourite, *self.standings.finalists]

    def _limited(self, spec: Json, seconds: float) -> Json:
        if seconds == math.inf or not self._starts[spec["estimator"]["kind"]].takes_time_limit:
            return spec
        seconds = min(max(seconds, _SHORTEST_SECONDS), spec["training"].get("max_seconds", math.inf))
        return spec | {"training": spec["training"] | {"max_seconds": seconds}}

    def _left(self) -> float:
        return self._deadline - time.monotonic() - _PUBLISHING_SECONDS
