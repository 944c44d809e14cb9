"""How each kind of job is run, by the kind's name."""

from leadtime.worker.tasks import backtest, forecast, retrain, scheduled_run, search, train

TASKS = {
    "train": train.TASK,
    "backtest": backtest.TASK,
    "search": search.TASK,
    "retrain": retrain.TASK,
    "forecast": forecast.TASK,
    "run": scheduled_run.TASK,
}
