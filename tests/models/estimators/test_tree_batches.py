"""The batch scorer beside LightGBM's own prediction."""

import lightgbm as lgb
import numpy as np
import pytest

from leadtime_models.learners.trees.batches import BatchTrees

GROWTHS = {
    "boosting": {},
    "counts": {"objective": "poisson"},
    "tweedie": {"objective": "tweedie"},
    "quantile": {"objective": "quantile", "alpha": 0.8},
    "forest": {"boosting": "rf", "num_leaves": 256, "bagging_fraction": 0.6, "bagging_freq": 1},
    "stumps": {"num_leaves": 2},
    "no_split": {"min_data_in_leaf": 5000},
    "uneven": {"min_gain_to_split": 30, "learning_rate": 0.5, "feature_fraction": 0.3},
}


def rows(random, count, codes, gappy):
    x = np.column_stack([random.normal(size=(count, 4)), random.integers(codes, size=(count, len(codes)))])
    x[:, 3] = x[:, 3].round()
    x[:, :gappy][random.random((count, gappy)) < 0.2] = np.nan
    return x


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("growth", GROWTHS)
def test_it_gives_lightgbms_answers(growth, dtype):
    random = np.random.default_rng(0)
    x = rows(random, 3000, [3, 150], gappy=2).astype(dtype)
    y = 3 * np.isnan(x[:, 0]) + abs(np.nansum(x[:, 1:4], 1)) + x[:, 4] + x[:, 5] % 3
    options = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_per_group": 5}
    booster = lgb.train(options | GROWTHS[growth], lgb.Dataset(x, y, categorical_feature=[4, 5]), 25)
    trees = BatchTrees(booster.model_to_string())
    unusual = rows(random, 1100, [5, 400], gappy=6).astype(dtype)
    unusual[:3, :4] = [[np.inf], [-np.inf], [0]]
    for asked in (x, unusual, unusual[:1], unusual[:65]):
        np.testing.assert_allclose(trees.predict(asked), booster.predict(asked, num_threads=1), rtol=1e-12)
