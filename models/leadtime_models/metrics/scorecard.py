"""A model's sums and its rivals', over the same rows. Tables, series, backtests and promotion all use it."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.metrics.skill import Contest, Measure
from leadtime_models.metrics.sums import (
    SUMS,
    Grouped,
    Terms,
    metrics_by_target,
    metrics_of,
    sums_by,
    sums_by_target,
)
from leadtime_models.metrics.verdict import BENCHMARK, FAR_BENCHMARK
from leadtime_models.presets import SkillTest
from leadtime_models.report import Verdict

MODEL = "model"
PAIRED = "model on the benchmark's rows"
FAR_PAIRED = "model on the benchmark's rows, far ahead"
_BESIDE = {BENCHMARK: PAIRED, FAR_BENCHMARK: FAR_PAIRED}
_UNREPORTED = (PAIRED, FAR_BENCHMARK, FAR_PAIRED)

Scores = dict[str, Any]
_ROWS, _LOSS_WEIGHT, _LOSS = (SUMS.index(name) for name in ("rows", "loss_weight", "loss"))


@dataclass
class Judgement:
    metrics: Scores
    baselines: dict[str, Scores]
    verdict: Verdict


@dataclass(frozen=True)
class Scorecard:
    """Adding two pools them."""

    names: tuple[str, ...]  # MODEL, then its rivals; _UNREPORTED ones come with BENCHMARK
    by_target: Floats  # [targets, names, SUMS]
    by: dict[str, Grouped]  # [keys, names, SUMS], by step or series, say
    losses: Grouped  # by time: [times, names, 2], the weight and the loss
    signs: Grouped  # by time: [times, 2], how many surprises the model had, and their net sign
    span: int = 1
    least_gain: float = SkillTest.least_gain

    @classmethod
    def of(
        cls,
        terms: Iterable[tuple[str, Terms]],
        times: Integers,
        surprises: Floats,
        by: Mapping[str, Integers],
    ) -> Scorecard:
        """From each forecaster's terms, one at a time, and each row's time and keys.

        `surprises` [rows, targets] are the parts of the model's errors that are new at their time.
        """
        distinct, at = np.unique(times, return_inverse=True)
        groups = {name: np.unique(keys, return_inverse=True) for name, keys in by.items()}

        def by_time(*parts: Floats) -> Floats:
            return np.stack([np.bincount(at, cells.sum(1), len(distinct)) for cells in parts], 1)

        names, by_target, losses = [], [], []
        grouped: dict[str, list[Floats]] = {name: [] for name in by}
        for name, own in terms:
            names.append(name)
            by_target.append(sums_by_target(own))
            losses.append(by_time(own["loss_weight"], own["loss"]))
            for grouping, (keys, places) in groups.items():
                grouped[grouping].append(sums_by(places, len(keys), own))
        signs = np.sign(np.nan_to_num(surprises))
        return cls(
            tuple(names),
            np.stack(by_target, 1),
            {name: Grouped(groups[name][0], np.stack(sums, 1)) for name, sums in grouped.items()},
            Grouped(distinct, np.stack(losses, 1)),
            Grouped(distinct, by_time(abs(signs), signs)),
        )

    def __add__(self, other: Scorecard) -> Scorecard:
        assert self.names == other.names
        return replace(
            self,
            by_target=self.by_target + other.by_target,
            by={name: sums + other.by[name] for name, sums in self.by.items()},
            losses=self.losses + other.losses,
            signs=self.signs + other.signs,
            least_gain=max(self.least_gain, other.least_gain),
        )

    @property
    def rivals(self) -> list[str]:
        """Those that scored any row."""
        scored = np.asarray(self.by_target[..., _ROWS].any(0))
        return [
            name
            for name, has in zip(self.names, scored, strict=True)
            if has and name not in (MODEL, *_UNREPORTED)
        ]

    def loss(self, name: str = MODEL) -> float:
        total = self.by_target[:, self.names.index(name)].sum(0)
        return float(total[_LOSS] / total[_LOSS_WEIGHT]) if total[_LOSS_WEIGHT] else np.nan

    def contest(self, rival: str, measure: Measure) -> Contest:
        model = _BESIDE.get(rival, MODEL)
        own, theirs = (self.losses.sums[:, self.names.index(name)] for name in (model, rival))
        scored = own[:, 0] > 0
        counts, net = self.signs.sums[scored].T
        return Contest(
            measure,
            self.loss(model),
            self.loss(rival),
            gains=(theirs - own)[scored, 1],
            rows=round(self.by_target[:, self.names.index(rival), _ROWS].sum()),
            times=int(scored.sum()),
            span=self.span,
            # Where n surprises are independent, the square of their net sign is n on average.
            breadth=float(max(counts @ counts / max(net @ net, counts.sum(), 1), 1)),
            least_gain=self.least_gain,
        )

    def metrics(self, targets: Sequence[str], names: Sequence[str]) -> dict[str, Scores]:
        """The model's and each rival's: overall, and `by_target`."""
        return {
            whose: metrics_by_target(self.by_target[:, self.names.index(whose)], targets, names)
            for whose in (MODEL, *self.rivals)
        }

    def breakdown(self, grouping: str, names: Sequence[str]) -> dict[int, Scores]:
        """`metrics` and `baselines` for each key that scored anything."""
        found, grouped = {}, self.by[grouping]
        for key, sums in zip(grouped.keys.tolist(), grouped.sums, strict=True):
            pairs = zip(self.names, sums, strict=True)
            scores = {
                whose: metrics_of(own, names)
                for whose, own in pairs
                if own[_ROWS] and whose not in _UNREPORTED
            }
            if MODEL in scores:
                found[key] = {"metrics": scores.pop(MODEL), "baselines": scores}
        return found

    def to_bytes(self) -> bytes:
        grouped = {"losses": self.losses, "signs": self.signs} | {
            f"by {name}": g for name, g in self.by.items()
        }
        arrays: dict[str, Any] = {
            f"{name} {part}": a for name, g in grouped.items() for part, a in vars(g).items()
        }
        arrays |= {name: getattr(self, name) for name in ("names", "by_target", "span", "least_gain")}
        file = io.BytesIO()
        np.savez(file, groupings=np.array(list(self.by), str), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Scorecard:
        arrays = np.load(io.BytesIO(data))

        def grouped(name: str) -> Grouped:
            return Grouped(arrays[f"{name} keys"], arrays[f"{name} sums"])

        return cls(
            tuple(arrays["names"].tolist()),
            arrays["by_target"],
            {name: grouped(f"by {name}") for name in arrays["groupings"].tolist()},
            grouped("losses"),
            grouped("signs"),
            int(arrays["span"]),
            float(arrays["least_gain"]),
        )
