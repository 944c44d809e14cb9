"""The routes that run a model week after week."""

from leadtime.operations.routes import housekeeping

ROUTERS = [housekeeping.router]
