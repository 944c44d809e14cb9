"""The groups' tuned numbers, as in `leadtime_models.presets`. `python -m benchmarks.groups` judges them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GroupSettings:
    rounds: int = 12  # of reconciling: means add up after any number, and more come nearer the best weights
    farthest: float = 3.0  # a group pulls on its members by at most this many times their leeway
    least_present: float = 0.5  # of its members in training, for a group's own forecast to count
    own_spread: float = 0.5  # the weight of a group's own spread, against that from its members
    widest: float = 3.0  # by how much the two may differ
    share_steps: int = 26  # at least, over which a member's share of its group is measured
    least_seen: float = 0.5  # of a group, by those shares, for a step to have a sum


class Groups:
    most_own, fewest_steps = 1000, 12  # groups with a forecast of their own, or a tenth of the series
    windows, most_origins = 3000, 16  # that are forecast in validation, and as many again before it
    trust_shares = (0.0, 0.3, 0.6, 0.8)  # of the groups' own forecasts, that are tried
    usual_share, share_sd = 0.55, 0.25  # of the prior on it
    trust_evidence, series_weight = 4.0, 2.0  # for each window; of the series' own loss, against all levels'
    usual_correlation, farthest_error = 0.3, 4.0  # where none can be measured; in standard deviations
    least_inflation = 0.05  # of a group's variance, over what it would be if its members were independent
    least_between = 0.05  # the variance of the logarithm by which a level's groups differ in their inflation
    calibration_cells, most_scored_origins = 4000, 256
