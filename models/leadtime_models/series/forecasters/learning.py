"""Which learners each kind is made of."""

from __future__ import annotations

from leadtime_models.estimators.linear.kind import Linear
from leadtime_models.estimators.mlp.kind import Mlp
from leadtime_models.estimators.trees.growing import objective_for
from leadtime_models.estimators.trees.kinds import Boosting, Forest
from leadtime_models.series.forecasters.encoders import (
    Convolutional,
    Encoder,
    Perceptron,
    Recurrent,
    Residual,
)
from leadtime_models.series.forecasters.kinds import Cnn, Lstm
from leadtime_models.series.forecasters.learners import Learners
from leadtime_models.series.forecasters.lesson import Learned, Lesson
from leadtime_models.series.forecasters.linear_learning import learn_line
from leadtime_models.series.forecasters.network_learning import learn_network
from leadtime_models.series.forecasters.points import Points
from leadtime_models.series.forecasters.tree_learning import learn_boosting, learn_forest
from leadtime_models.training.losses.distance import Huber

ENSEMBLE_TREES = {
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.4,
    "lambda_l2": 10,
    "max_bin": 63,
}


def learn(lesson: Lesson) -> Learned[Learners]:
    kind = lesson.spec.estimator
    if isinstance(kind, Linear | Boosting | Forest):
        return _learn_points(lesson, kind).as_part(lambda points: Learners(points=points))
    if isinstance(kind, Mlp | Lstm | Cnn):
        return learn_network(lesson, _encoder(kind)).as_part(Learners)
    return _learn_ensemble(lesson)


def _learn_ensemble(lesson: Lesson) -> Learned[Learners]:
    network, loss = learn_network(lesson, Residual(), members=2, time_share=0.6), Huber()
    trees = learn_boosting(lesson, ENSEMBLE_TREES | objective_for(loss), loss, 300, 20, reported=False)

    def refit() -> Learners:
        return Learners(network.held_out.joined(network.refit()), trees.refit())

    return Learned(Learners(network.held_out, trees.held_out), refit, network.epochs, network.best_epoch)


def _learn_points(lesson: Lesson, kind: Linear | Boosting | Forest) -> Learned[Points]:
    if isinstance(kind, Linear):
        return learn_line(lesson, kind)
    spec = lesson.spec
    parameters = kind.parameters(spec, int((lesson.train.weights > 0).sum())) | objective_for(spec.loss)
    if isinstance(kind, Forest):
        return learn_forest(lesson, parameters, kind.n_trees)
    rounds = spec.training.epochs or 1
    return learn_boosting(
        lesson, parameters, spec.loss, rounds, spec.training.patience or rounds, reported=True
    )


def _encoder(kind: Mlp | Lstm | Cnn) -> Encoder:
    if isinstance(kind, Lstm):
        return Recurrent(kind.width, kind.layers, kind.dropout_p)
    if isinstance(kind, Cnn):
        return Convolutional(kind.width, kind.kernel_size, kind.dropout_p)
    intercepts = kind.fit_encoder_intercept, kind.fit_head_intercept
    return Perceptron(
        kind.widths, kind.encoder_activation, kind.dropout_p, kind.skip_connections, *intercepts
    )
