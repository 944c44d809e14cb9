"""Which spec won. The best of many on one stretch of time is often only lucky, so it must win on all."""

from dataclasses import dataclass, field

from leadtime_models.workflows.search.plan import Json
from leadtime_models.workflows.search.stretches import STRETCHES
from leadtime_models.workflows.search.trial import TrialResult

_LEAST_LEAD = 0.01  # another seed moves a score by about this share
_FINALISTS = 3


@dataclass(eq=False)
class Entry:
    number: int
    spec: Json
    result: TrialResult  # on the latest stretch
    earlier: dict[int, float | None] = field(default_factory=dict)  # by stretch; None where it failed

    @property
    def scores(self) -> list[float | None]:
        """On each stretch, latest first."""
        return [self.result.score, *map(self.earlier.get, range(1, STRETCHES))]

    def failed_on(self, stretch: int) -> bool:
        return self.earlier.get(stretch, 0) is None

    @property
    def kind(self) -> str:
        return str(self.spec["estimator"]["kind"])


class Standings:
    def __init__(self, favoured: range) -> None:
        """The favourite is the best of the trials whose numbers are `favoured`."""
        self._favoured = favoured
        self.entries: dict[int, Entry] = {}

    @property
    def favourite(self) -> Entry:
        """It wins unless a rival leads it on every stretch."""
        return min(self._by_latest(), key=lambda entry: entry.number not in self._favoured)

    @property
    def finalists(self) -> list[Entry]:
        """Best first: the rivals that have led the favourite wherever both have run."""
        favourite = self.favourite
        return [rival for rival in self._by_latest()[:_FINALISTS] if _leads_so_far(rival, favourite)]

    @property
    def winner(self) -> Entry:
        return self._ranked()[0][1]

    def leaderboard(self) -> list[Json]:
        return [
            {
                "spec": entry.spec,
                "metrics": entry.result.metrics,
                "seconds": entry.result.seconds,
                "score": score,
                "stretch_scores": entry.scores,
                "cut_short": entry.result.cut_short,
            }
            for score, entry in self._ranked()
        ]

    def summary(self) -> str:
        favourite, winner = self.favourite, self.winner
        name, lead = f"{favourite.kind!r} at its defaults", f"by {_LEAST_LEAD:.0%} or more"
        if favourite.number not in self._favoured:
            name = f"the best trial of {favourite.kind!r}"
        stretches = len(_deficits(winner, favourite))
        if winner is not favourite:
            return f"The winner beat {name} {lead} on each of {stretches} stretches of time."
        if self.finalists:
            cause = "there are too few earlier rows" if stretches == 1 else "time ran out"
            return f"Chose {name}: a rival led on the latest stretch of time, but {cause} to test it further."
        if favourite.earlier:
            return f"Chose {name}: rivals led on the latest stretch of time, but not on the earlier ones too."
        if len(self.entries) == 1:
            return f"Chose {name}, the only trial that finished."
        if favourite is self._by_latest()[0]:
            return f"Chose {name}, which had the best score."
        return f"Chose {name}: no other trial beat it {lead}."

    def _by_latest(self) -> list[Entry]:
        return sorted(self.entries.values(), key=lambda entry: (entry.result.score, entry.number))

    def _ranked(self) -> list[tuple[float, Entry]]:
        """Best first. A score is the favourite's, plus the entry's deficit on its worst stretch."""
        favourite = self.favourite
        scored = [(favourite.result.score + _worst_deficit(e, favourite), e) for e in self._by_latest()]
        return sorted(scored, key=lambda pair: (pair[0], pair[1] is not favourite))


def _leads_so_far(rival: Entry, favourite: Entry) -> bool:
    played = {0, *(rival.earlier.keys() & favourite.earlier.keys())}
    return all(deficit < 0 for stretch, deficit in _deficits(rival, favourite).items() if stretch in played)


def _worst_deficit(entry: Entry, favourite: Entry) -> float:
    deficits = _deficits(entry, favourite)
    return max(deficits.values()) if len(deficits) > 1 else max(deficits[0], 0.0)


def _deficits(entry: Entry, favourite: Entry) -> dict[int, float]:
    """By stretch, less those that the favourite failed on."""
    pairs = enumerate(zip(entry.scores, favourite.scores, strict=True))
    return {stretch: _deficit(*pair) for stretch, pair in pairs if not favourite.failed_on(stretch)}


def _deficit(own: float | None, other: float | None) -> float:
    """Below 0 for a lead, and 0 for one that is slight or untested."""
    if own is None or other is None or 0 < other - own < _LEAST_LEAD * abs(other):
        return 0.0
    return own - other
