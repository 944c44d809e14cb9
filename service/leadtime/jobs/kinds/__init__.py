"""Every kind of job."""

from leadtime.jobs.kinds import backtest, search, train

KINDS = {kind.name: kind for kind in (train.KIND, backtest.KIND, search.KIND)}
