"""How each kind of job is run, by the kind's name."""

from leadtime.worker.tasks import backtest, search, train

TASKS = {"train": train.TASK, "backtest": backtest.TASK, "search": search.TASK}
