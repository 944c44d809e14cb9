"""The routes that run a model week after week, and read what its jobs have stored."""

from leadtime.operations.routes import actuals, backtests, forecasts, models, retraining, schedules

ROUTERS = [feature.router for feature in (models, actuals, retraining, forecasts, schedules, backtests)]
