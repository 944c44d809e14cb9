import pytest
import torch

from leadtime_models.learners.loop import Plan, run
from leadtime_models.learners.optimizers import Optimizer, rate_factor
from leadtime_models.monitor import Silent


class Bowl:
    """A loss with a known gradient, and validation losses that the test dictates."""

    steps_per_epoch = 3

    def __init__(self, scores=None):
        self.parameters = [torch.ones(2, 3, requires_grad=True), torch.full((4,), -2.0, requires_grad=True)]
        self.scores, self.checked = scores and iter(scores), []

    def batches(self):
        return range(1, 4)

    def loss(self, batch):
        return sum(((parameter - batch) ** 2).mean() for parameter in self.parameters)

    def validation_loss(self):
        self.checked.append(self.parameters[1].clone())
        return next(self.scores)


@pytest.mark.parametrize(
    ("name", "reference", "more"),
    [
        ("adam", torch.optim.Adam, {}),
        ("adamw", torch.optim.AdamW, {}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
        ("sgd", torch.optim.SGD, {"momentum": 0.0}),
    ],
)
def test_it_takes_the_steps_that_torch_optim_takes(name, reference, more):
    ours, theirs = Bowl(), Bowl()
    plan = Plan(epochs=4, optimizer=name, learning_rate=0.05, weight_decay=0.1, validate=False, **more)
    run(ours, plan, Silent())
    optimizer = reference(theirs.parameters, lr=0.05, weight_decay=0.1, **more)
    for batch in [*theirs.batches()] * 4:
        optimizer.zero_grad()
        theirs.loss(batch).backward()
        optimizer.step()
    assert all(
        torch.allclose(a, b, atol=1e-5) for a, b in zip(ours.parameters, theirs.parameters, strict=True)
    )


@pytest.mark.parametrize("shape", [(20, 40), (3, 40, 20)])
def test_muon_moves_a_matrix_about_equally_in_all_of_its_gradients_directions(shape):
    torch.manual_seed(0)
    matrix, bias = torch.zeros(shape), torch.zeros(3)
    optimizer = Optimizer("muon", [matrix, bias], 0, (0.9, 0.95))
    gradient = torch.randn(shape) * torch.logspace(0, -1, shape[-1])
    optimizer.gradients[0].copy_(gradient)
    optimizer.gradients[1].fill_(7)
    optimizer.step(0.2)
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    moves = (left.mT @ -matrix @ right.mT).diagonal(dim1=-2, dim2=-1)
    assert 0.5 < moves.min() <= moves.max() < 1.4
    assert torch.allclose(bias, torch.tensor(-0.2))


@pytest.mark.parametrize("averaging", [None, 0.1])
def test_it_stops_by_patience_and_keeps_the_weights_that_scored_best(averaging):
    task = Bowl([5, 3, float("nan"), 4, 3, 1])
    history = run(task, Plan(epochs=10, patience=3, averaging=averaging), Silent())
    assert [epoch.validation_loss for epoch in history.epochs] == [5, 3, None, 4, 3]
    assert history.best_epoch == 2
    assert torch.equal(task.parameters[1], task.checked[1])


def test_max_seconds_ends_it_with_usable_weights():
    history = run(Bowl([1]), Plan(epochs=10, out_of_time=lambda: True), Silent())
    assert (len(history.epochs), history.best_epoch) == (1, 1)


def test_an_exception_from_the_monitor_stops_it():
    class Cancelling(Silent):
        def epoch(self, epoch):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run(Bowl([1, 2]), Plan(epochs=2), Cancelling())


def test_one_cycle_rises_to_the_peak_and_falls_to_nothing():
    assert [rate_factor("one_cycle", at) for at in (0, 0.3, 1)] == pytest.approx([0.04, 1, 0])
