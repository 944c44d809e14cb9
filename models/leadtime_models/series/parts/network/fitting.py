"""Train a series network, and refit it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from leadtime_models import presets
from leadtime_models.learners.loop import Plan, run
from leadtime_models.series.features.samples import WindowSample, WindowSampler
from leadtime_models.series.parts.network.encoders import Lean, WindowEncoder
from leadtime_models.series.parts.network.forward import CodeSizes, SeriesNetwork, initial_weights
from leadtime_models.series.parts.network.task import NetworkTask
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem


def fit_network(
    problem: SeriesProblem,
    encoder: WindowEncoder,
    members: int = 1,
    time_share: float = 1.0,
    keep_held_out: bool = False,
) -> FittedPart:
    """It may use `time_share` of what is left of `max_seconds`.

    With `keep_held_out`, the refitted members are served beside those from before the refit.
    """
    training = problem.spec.training
    out_of_time = problem.time_limit.share(time_share * (0.6 if training.refit else 0.9))
    plan = Plan.of(training, out_of_time=out_of_time, **presets.SeriesNetwork.loop)
    task = _task(
        problem, _new_network(problem, encoder, members), problem.train, problem.sampler, problem.validation
    )
    history = run(task, plan, problem.monitor)
    held_out = task.network()

    def refit() -> SeriesNetwork:
        task = _task(
            problem, held_out, problem.everything, problem.sampler_from(0 * problem.panel.lengths), None
        )
        epochs = max(
            math.ceil(presets.SeriesNetwork.refit_share * history.best_epoch), _fewest_epochs(problem)
        )
        epochs = min(epochs, presets.LeanModel.refit_epochs) if isinstance(encoder, Lean) else epochs
        out_of_time = problem.time_limit.share(0.9 * time_share)
        run(
            task,
            replace(plan, epochs=epochs, validate=False, stage="refitting", out_of_time=out_of_time),
            problem.monitor,
        )
        return held_out.joined(task.network()) if keep_held_out else task.network()

    return FittedPart(held_out, refit, history.epochs, history.best_epoch)


def _fewest_epochs(problem: SeriesProblem) -> int:
    """Of a refit. Few series validate on one short stretch of time, which often stops a network too soon."""
    preset = presets.SeriesNetwork
    if problem.featurizer.lookback.many:
        return 1
    earned = (problem.separate_windows - preset.idle_windows) / preset.windows_an_epoch
    return int(min(earned, preset.sure_epochs, problem.spec.training.epochs or math.inf))


def _new_network(problem: SeriesProblem, encoder: WindowEncoder, members: int) -> SeriesNetwork:
    panel, featurizer = problem.panel, problem.featurizer
    sizes = np.array([len(featurizer.profiles), panel.n_known_series + 1, *panel.static.sizes])
    dates = np.array(panel.calendar.sizes, np.int64)[featurizer.covariates.dates]
    code_sizes = CodeSizes(np.where(sizes > presets.SeriesNetwork.most_embedded, 1, sizes), dates)
    references = sum(name.startswith("towards ") for name in problem.train.names)
    each = [
        initial_weights(
            encoder, code_sizes, problem.train.inputs, len(problem.grid.levels), references, problem.random
        )
        for _ in range(members)
    ]
    return SeriesNetwork(
        problem.grid,
        encoder,
        code_sizes,
        {name: np.array([one[name] for one in each], np.float32) for name in each[0]},
        presets.SeriesNetwork.widest * math.log(4 + problem.separate_windows),
    )


def _task(
    problem: SeriesProblem,
    network: SeriesNetwork,
    examples: WindowSample,
    sampler: WindowSampler,
    validation: WindowSample | None,
) -> NetworkTask:
    batches = presets.SeriesEnsemble.members if isinstance(network.encoder, Lean) else 1
    batch_size = min(batches * (problem.spec.training.batch_size or len(examples)), len(examples))
    redraw = (
        partial(sampler.draw, presets.Sampling.training_cells, problem.random)
        if sampler.cells > 8 * presets.Sampling.training_cells
        else None
    )
    return NetworkTask(network, examples, validation, batch_size, problem.random, redraw)
