"""The routes that run a model week after week."""

from leadtime.operations.routes import actuals, forecasts, models, retraining, schedules

ROUTERS = [feature.router for feature in (models, actuals, retraining, forecasts, schedules)]
