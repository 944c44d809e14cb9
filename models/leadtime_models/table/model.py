"""A trained table model: it predicts, and scores itself on fresh rows. Nothing here needs torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats, Integers, in_threads, memory_of
from leadtime_models.data.encoder import Encoder, Oddities
from leadtime_models.data.examples import Examples
from leadtime_models.data.names import find_names
from leadtime_models.data.ordering import OrderedRows
from leadtime_models.data.rows import Inputs, RawRows, as_table, feature_columns, raw_rows, side_by_side
from leadtime_models.data.types import ColumnType, Feature
from leadtime_models.errors import InputError, check_quantiles, listing
from leadtime_models.learners.losses.plugin import PluginLoss
from leadtime_models.learners.predictor import CHUNK_ROWS, Predictor, predict_all
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.units import Units
from leadtime_models.metrics.baselines import Baselines, LastValues, lag_of, previous_values
from leadtime_models.metrics.drift import Reference
from leadtime_models.metrics.sums import LEVELS
from leadtime_models.notices import Notice
from leadtime_models.options import as_list
from leadtime_models.presets import ExplanationSettings
from leadtime_models.report import Evaluation, Report
from leadtime_models.table.advice import missing_target_notices
from leadtime_models.table.explaining import Explainer, Explanation
from leadtime_models.table.intervals.calibration import Intervals
from leadtime_models.table.provenance import Provenance, clock_of
from leadtime_models.table.scores.scorer import Predictions, Scorer, benchmark_of

Result = TypeVar("Result")

_MADE_UP_ROWS = 64


class Prediction(NamedTuple):
    values: Floats  # [rows, targets], float64, in the order sent
    quantiles: dict[float, Floats]  # by level, each [rows, targets]
    warnings: list[Notice]


class KnownRows(NamedTuple):
    """Rows with actual values, and what a model and its baselines predict for them."""

    rows: OrderedRows  # all that were read
    places: Integers  # in the table, of those that were predicted
    examples: Examples
    made: Predictions
    warnings: list[Notice]


@dataclass(repr=False, eq=False)
class TableModel:
    tag: ClassVar[str] = "table"

    spec: TrainingSpec
    report: Report
    column_types: dict[str, ColumnType]  # every column that it may be sent
    bounds: Floats  # [2, targets]
    predictor: Predictor
    encoder: Encoder
    units: Units
    intervals: Intervals
    baselines: Baselines
    last_values: LastValues
    reference: Reference
    provenance: Provenance
    reading: dict[str, Any] = field(default_factory=dict)  # how the training file was spelt; the service's
    explaining: ExplanationSettings = field(default_factory=ExplanationSettings)

    @property
    def features(self) -> list[Feature]:
        return self.encoder.features

    @property
    def targets(self) -> list[str]:
        return self.spec.targets

    @cached_property
    def nbytes(self) -> int:
        """Roughly the memory that it holds."""
        return memory_of(self)

    def predict(
        self, rows: RawRows | pa.Table | Any, quantiles: Sequence[float] = (), threads: int = 1
    ) -> Prediction:
        """Tables and DataFrames bind by name. Thread-safe. A large table gains from several `threads`."""
        if len(quantiles):
            self._check_levels(quantiles)
        oddities = Oddities()
        parts = self._answers(rows, quantiles, threads, oddities)
        if not parts:
            parts = [np.empty((1 + len(quantiles), 0, len(self.targets)))]
        answers = parts[0] if len(parts) == 1 else np.concatenate(parts, 1)
        warnings = oddities.notices()
        low, high = self._open_bounds
        if np.count_nonzero((answers >= low) & (answers <= high)) < answers.size:
            answers = self._within_bounds(answers, warnings)
        return Prediction(answers[0], {level: answers[k] for k, level in enumerate(quantiles, 1)}, warnings)

    def explain(self, rows: RawRows | pa.Table | Any, tick: Callable[[], None] = lambda: None) -> Explanation:
        """What each feature adds to each of `predict`'s values. A row costs about 250 predictions."""
        predicted, explainer = self.predict(rows).values, self._explainer
        found = explainer.contributions(self.encode(rows), predicted, tick)
        by_name = dict(zip(self.reference.names, found, strict=True))
        base = np.tile(explainer.base, (len(predicted), 1))
        return Explanation(base, {feature.name: by_name[feature.name] for feature in self.features})

    @cached_property
    def _explainer(self) -> Explainer:
        sizes = [len(levels) + 1 for levels in self.encoder.levels]
        with np.errstate(all="ignore"):
            return Explainer(self.predictor, self.bounds, self.reference, sizes, self.explaining)

    def encode(self, rows: RawRows | pa.Table | Any) -> Inputs:
        raw = rows if isinstance(rows, RawRows) else raw_rows(as_table(rows), self.features)
        return self.encoder.encode(raw, Oddities())

    def _check_levels(self, levels: Sequence[float]) -> None:
        if self.spec.loss.trading:
            raise InputError("This model outputs positions, which have no quantiles.", ("quantiles",))
        check_quantiles(levels)

    def _answers(self, rows: Any, levels: Sequence[float], threads: int, oddities: Oddities) -> list[Floats]:
        """One for each chunk of rows, so that nothing else of the table's size is made."""
        if isinstance(rows, RawRows):
            inputs = self.encoder.encode(rows, oddities)
            if 0 < len(inputs) <= CHUNK_ROWS:
                return [self._answer(inputs, levels)]
            return _by_chunk(lambda chunk: self._answer(inputs[chunk], levels), len(inputs), threads)
        table = as_table(rows)
        converted, categories = feature_columns(table, self.features)
        columns, codes = list(converted), self.encoder.codes(categories, table.num_rows, oddities)

        def answer(chunk: slice) -> tuple[Floats, Oddities]:
            numbers, own = side_by_side(columns, chunk), Oddities()
            self.encoder.inspect(numbers, own)
            return self._answer(Inputs(numbers, codes[chunk]), levels), own

        parts = _by_chunk(answer, table.num_rows, threads)
        for _, own in parts:
            oddities.add_later(own)
        return [answers for answers, _ in parts]

    @np.errstate(all="ignore")
    def _answer(self, inputs: Inputs, levels: Sequence[float]) -> Floats:
        """[1 + levels, rows, targets], before bounds."""
        values = np.asarray(self.predictor.predict(inputs), np.float64)
        if not len(levels):
            return values[None]
        return np.concatenate([values[None], self.intervals.quantiles(inputs, values, levels)])

    @cached_property
    def _open_bounds(self) -> tuple[Floats, Floats]:
        """Finite, so that one test finds what is out of bounds and what is not finite."""
        low, high = np.nan_to_num(self.bounds)
        return low, high

    def _within_bounds(self, answers: Floats, warnings: list[Notice]) -> Floats:
        clipped: Floats = answers.clip(*self.bounds)
        broken = ~np.isfinite(clipped).all((0, 2))
        if broken.any():
            row = int(broken.argmax())
            raise InputError(f"Row {row + 1} is too extreme to predict. Check its units.", ("data", row))
        if count := np.count_nonzero(clipped[0] != answers[0]):
            message = f"{count:,} of {answers[0].size:,} predictions were moved to within the bounds."
            warnings.append(Notice(code="clipped", message=message))
        return clipped

    def evaluate(self, table: pa.Table | Any) -> Evaluation:
        """Scores on rows with actual values, beside the baselines, and each feature's drift from training."""
        known = self.predict_known(as_table(table))
        rows, examples, warnings = known.rows, known.examples, known.warnings
        with np.errstate(all="ignore"):
            judged = self.scorer(examples).judge(known.made)
        warnings += [warning for warning in self.report.warnings if warning.code == "overlap"]
        warnings += missing_target_notices(self.targets, rows.roles)
        if self.provenance.trained_on(rows):
            message = "The version trained on some of these rows, so these scores flatter it."
            warnings.append(Notice(code="in_sample", message=message))
        moving = {feature.name for feature in self.features if feature.type == "time"}  # times always move on
        drift = [item for item in self.reference.check(examples.inputs) if item.feature not in moving]
        return Evaluation(**vars(judged), drift=drift, warnings=warnings)

    @np.errstate(all="ignore")
    def predict_known(self, table: pa.Table, start: int | None = None) -> KnownRows:
        """Rows before the time key `start` serve only the baseline `last_value`."""
        spec, seen = self.spec_for(table), self.provenance
        rows, examples, warnings = self.read(table, spec)
        is_later = (
            clock_of(rows.roles.times) != seen.clock or seen.clock == "rows" or rows.keys[0] > seen.data_end
        )
        before = self.last_values.among(rows.series_names) if is_later else None
        later = slice(0 if start is None else np.searchsorted(rows.keys, start), None)
        previous, examples = previous_values(examples, lag_of(spec), before)[later], examples[later]
        rivals = self.baselines.predict(examples, previous, spec.loss) | benchmark_of(
            table, spec, rows.order[later]
        )
        levels = () if spec.loss.trading else LEVELS
        chunks = _by_chunk(lambda chunk: self._answer(examples.inputs[chunk], levels), len(examples), 1)
        values, *quantiles = np.concatenate(chunks, 1).clip(*self.bounds)
        made = Predictions(values, rivals, np.stack(quantiles, -1) if quantiles else None)
        return KnownRows(rows, rows.order[later], examples, made, warnings)

    def spec_for(self, table: pa.Table) -> TrainingSpec:
        """Its spec, less the time, series and weight where a table to be scored lacks them."""
        members = [member for member in ("time", "series", "weight") if getattr(self.spec, member)]
        absent = [
            m for m in members if None in find_names(as_list(getattr(self.spec, m)), table.column_names)
        ]
        return self.spec.model_copy(update=dict.fromkeys(absent))

    def read(self, table: pa.Table, spec: TrainingSpec) -> tuple[OrderedRows, Examples, list[Notice]]:
        rows, oddities = OrderedRows.read(table, spec, self.features), Oddities()
        if not len(rows.order):
            raise InputError(f"No row has an actual value of {listing(self.targets)} to score against.")
        return rows, rows.examples(self.encoder.encode(rows.raw, oddities)), oddities.notices()

    def predict_inputs(self, inputs: Inputs) -> Floats:
        return predict_all(self.predictor, inputs).clip(*self.bounds)

    def scorer(self, rows: Examples) -> Scorer:
        return Scorer.of(self.spec, self.units, self.bounds, self.report.overlap, rows)

    def try_out(self) -> None:
        """Raises unless the parts fit together: sends the highest codes and empty numbers through them."""
        highest = [len(vocabulary.levels) for vocabulary in self.encoder.vocabularies]
        inputs = Inputs(np.full((2, len(self.encoder.numbers)), np.nan), np.array([highest] * 2, np.int32))
        answers = self._answer(inputs, [0.5])
        if answers.shape != (2, 2, len(self.targets)) or not np.isfinite(answers.clip(*self.bounds)).all():
            raise ValueError("its weights do not give one finite prediction for each target")

    def verify(self) -> None:
        """Raises unless it can score itself on some made-up rows, which takes all of its parts."""
        self.try_out()
        if isinstance(self.spec.loss, PluginLoss):
            return  # scoring needs its package, and predicting must not
        rows = np.arange(_MADE_UP_ROWS)
        columns = dict.fromkeys([*self.encoder.numbers, *self.targets], 1 + rows % 2)
        last_values = zip(self.encoder.categories, self.encoder.levels, strict=True)
        columns |= {
            name: np.resize(levels[-_MADE_UP_ROWS:] or [""], len(rows)) for name, levels in last_values
        }
        unordered = self.spec.model_copy(update={"time": None, "weight": None})
        replace(self, spec=unordered).evaluate(pa.table(columns))


def _by_chunk(work: Callable[[slice], Result], rows: int, threads: int) -> list[Result]:
    chunks = [slice(start, min(start + CHUNK_ROWS, rows)) for start in range(0, rows, CHUNK_ROWS)]
    return in_threads(work, chunks, threads)
