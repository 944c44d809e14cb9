"""Train a series network, and refit it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from leadtime_models.series.forecasters.encoders import Encoder
from leadtime_models.series.forecasters.examples import Examples, Source
from leadtime_models.series.forecasters.lesson import TRAINING_CELLS, Learned, Lesson
from leadtime_models.series.forecasters.network import MOST_EMBEDDED, Layout, Network, initial_weights
from leadtime_models.series.forecasters.network_training import NetworkTask
from leadtime_models.training.loop import Plan, run

REFIT_SHARE = 0.5  # of the best epoch's number: a refit starts from that epoch's weights


def learn_network(
    lesson: Lesson, encoder: Encoder, members: int = 1, time_share: float = 1.0
) -> Learned[Network]:
    """It may use `time_share` of what is left of `max_seconds`."""
    training = lesson.spec.training
    out_of_time = lesson.time_limit.share(time_share * (0.6 if training.refit else 0.9))
    plan = Plan.of(
        training,
        out_of_time=out_of_time,
        betas=(0.9, 0.95),
        patience_share=0.3,
        min_gain=1e-3,
        averaging=0.02,
    )
    task = _task(
        lesson, _new_network(lesson, encoder, members), lesson.train, lesson.source, lesson.validation
    )
    history = run(task, plan, lesson.monitor)
    held_out = task.network()

    def refit() -> Network:
        task = _task(lesson, held_out, lesson.everything, lesson.source_from(0 * lesson.panel.lengths), None)
        epochs = math.ceil(REFIT_SHARE * history.best_epoch)
        out_of_time = lesson.time_limit.share(0.9 * time_share)
        run(
            task,
            replace(plan, epochs=epochs, validate=False, stage="refitting", out_of_time=out_of_time),
            lesson.monitor,
        )
        return task.network()

    return Learned(held_out, refit, history.epochs, history.best_epoch)


def _new_network(lesson: Lesson, encoder: Encoder, members: int) -> Network:
    panel, reader = lesson.panel, lesson.reader
    sizes = np.array([len(reader.habits), panel.n_known_series + 1, *panel.static.sizes])
    dates = np.array(panel.calendar.sizes, np.int64)[reader.covariates.dates]
    layout = Layout(np.where(sizes > MOST_EMBEDDED, 1, sizes), dates)
    each = [initial_weights(encoder, layout, lesson.train.inputs, lesson.random) for _ in range(members)]
    return Network(
        encoder, layout, {name: np.array([one[name] for one in each], np.float32) for name in each[0]}
    )


def _task(
    lesson: Lesson, network: Network, examples: Examples, source: Source, validation: Examples | None
) -> NetworkTask:
    batch_size = min(lesson.spec.training.batch_size or len(examples), len(examples))
    redraw = (
        partial(source.draw, TRAINING_CELLS, lesson.random) if source.cells > 8 * TRAINING_CELLS else None
    )
    return NetworkTask(network, examples, validation, batch_size, lesson.random, redraw)
