"""The network behind a FastAPI route, written as FastAPI's tutorial would write it."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.serving_network import Network


class Rows(BaseModel):
    data: list[list[float]]


class Predictions(BaseModel):
    predictions: list[list[float]]


def create_app() -> FastAPI:
    app, network = FastAPI(), Network()

    @app.post("/predict")
    def predict(rows: Rows) -> Predictions:
        return Predictions(predictions=network(np.array(rows.data, np.float32)).tolist())

    return app
