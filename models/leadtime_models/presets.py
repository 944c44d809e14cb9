"""The tuned numbers. `make accuracy` shows what changing one does.

A `Settings` class holds numbers that predictions read. Each fitted model keeps its own copy, so changing
one here touches only models trained afterwards. The other classes matter only while training.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

# Scores


class SkillTest:
    """`python -m benchmarks.skill` shows what changing one does."""

    level = 0.04  # the test errs a little more often than it says, and this brings that to 5%
    least_gain = 0.01  # of the loss: less is not worth a claim
    seed_noise = 0.03  # another seed alone can move a loss by this share
    luck = 0.5  # the logarithm of the loss ratio that luck may bring, times the independent errors
    plain_ratio, plain_level = 0.65, 0.15  # so large a gain needs less steadiness
    broad_ratio, broad_evidence = 0.92, 2.5  # and so does this one, where many series share it
    least_breadth = 2  # rows of one time that are worth more independent errors are many series
    fewest_spans = 2  # horizons or target spans, for one series to show anything
    fewest_rows, fewest_times = 10, 3  # to show anything
    ample_rows, ample_spans = 20, 4  # below either, a gain that is not shown is "too few rows to tell"
    cosines, fewest_cosines = 0.6, 3  # more find small gains sooner, and are fooled by slow swings


# Series: what a forecast reads

# The levels at which a forecast's distribution is held. More give finer tails, and cost time in every part.
QUANTILE_GRID = (0.005, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.995)


@dataclass(frozen=True)
class WarpSettings:
    straight: float = 1000.0  # asinh is as good as a straight line this far inside its bend
    headroom: float = 3.0  # in a window's ranges: beyond it the scale is straight, so nothing can explode
    log_offset: float = 0.02  # of the level: added before the logarithm
    root_offset: float = 0.7  # with so large an offset, a logarithm bends about as a square root does
    spiky_deviations: float = 1.8  # median deviations within which values are not squashed
    spiky_spread: float = 0.12  # and this share of the mean deviation, for windows that are mostly flat
    spiky_gain: float = 1.5
    sparse_spread: float = 0.5  # of the quieter series' spread: a run of zeros is not certainty
    near_zero: float = 0.1  # likewise: a quantile of a sparse target this near 0 is 0
    rank_scores: tuple[float, ...] = tuple(step / 3 for step in range(-6, 7))  # where ranks are read
    rank_share: float = 0.85  # the rest of that scale is plain, so that a rare range is not squeezed flat
    rank_step: float = 0.7  # in its units: the scale's slope is read over this much either way
    rank_tails: float = 3.0  # mean deviations, beyond which it squashes values
    own_spread: float = 30  # values, from which a window needs no help to know its spread


@dataclass(frozen=True)
class SmoothingSettings:
    level_variance: float = 1e4  # so wide a prior on the level that the data alone set it
    least_noise: float = 1e-4
    noise_prior_steps: float = 2.0  # the usual noise counts for this many of a window's own errors
    tempering: float = 0.5  # real series are not Gaussian, so their likelihood counts for less
    fill_rounds: int = 6  # more fill long gaps better, and cost two products each
    outlier: float = 3.5  # in mean absolute errors; lower ignores spikes sooner, and real changes too
    outlier_rounds: int = 2
    slow_steps: int = 12  # over which the slow form of a covariate builds up
    shift_threshold: float = 5.0  # the t-statistic of a change of level; lower finds smaller and false ones
    least_shift: float = 4.0  # in standard deviations of a forecast for the last step ahead
    most_shifts: int = 12  # in one window
    fewest_for_shifts: int = 16  # values in a window
    skips_gaps: bool = True  # after trailing gaps, count the steps ahead from the last value


@dataclass(frozen=True)
class EffectSettings:
    least_factor: float = 0.1  # a step that an event cuts to less is a gap in the history
    uncertainty: float = 0.1  # the standard deviation of an event's effect, as a share of it


@dataclass(frozen=True)
class FeatureSettings:
    by_step: tuple[str, ...] = (
        "references",
        "spreads",
        "lags",
        "usual_far_season",
        "events",
        "lead",
        "known",
        "waves",
    )
    by_window: tuple[str, ...] = ("changes", "shifts", "scale", "past", "static")
    most_recent: int = 48  # steps that the network reads one by one
    farthest_covariate: float = 100.0  # standard deviations
    most_cycles: int = 7  # of a season, in a median
    analogs: int = 9  # more are steadier, and less alike
    analog_memory: float = 24.0  # the most steps over which the weight of a match fades
    analog_targets: int = 7  # other targets that must match too
    other_quantile: float = 1.3  # standard deviations, at which the other scale's band is read
    similar_effect: float = 0.5  # of the covariates' effect's standard deviation: steps this near are alike
    similar_cells: int = 40_000  # the most steps ahead x steps of history for which those are looked for
    quick_squash: bool = True  # its last bit differs, which is enough to change a tree's way


@dataclass(frozen=True)
class GroupSettings:
    rounds: int = 12  # of reconciling: means add up after any number, and more come nearer the best weights
    farthest: float = 3.0  # a group pulls on its members by at most this many times their leeway
    least_present: float = 0.5  # of its members in training, for a group's own forecast to count
    own_spread: float = 0.5  # the weight of a group's own spread, against that from its members
    widest: float = 3.0  # by how much the two may differ
    share_steps: int = 26  # at least, over which a member's share of its group is measured
    least_seen: float = 0.5  # of a group, by those shares, for a step to have a sum


# Series: training


class Lookback:
    plain_steps = 168  # read in full, unless the seasons or the horizon ask for more
    longest = 704  # steps read in full: a forecast's work grows with the square
    enough_series = 20  # to learn how one sort of series differs from another
    many_series = 1000  # from here on a forecast's cost counts: fewer long seasons, candidates and parts
    analog_series = 100  # among more series, the others teach what analogs would
    analog_steps, most_analog_steps = 1344, 4096
    clock_series = 50  # that are asked whether their day moves with the clocks
    # By how much one hour's share of that may differ from the day's, and the t-statistic that it takes.
    clock_sd, clock_evidence = 0.4, 2.5


class Events:
    # The t-statistics that are needed: a holiday itself, the days around it, a day of the month, a date.
    holiday_threshold, around_threshold, month_threshold, date_threshold = 2.0, 3.3, 3.8, 4.4
    flag_threshold, rare_flag, most_flag_values = 3.0, 0.1, 60  # commoner flags are left to the smoother
    amount_fading, amount_threshold = 0.55, 4.0  # so is one that adds an amount: a correlation, its t
    series_alone, single_series_margin = 8, 0.7  # the largest series are tested alone too, more strictly
    twice_margin = 1.0  # more is asked of an unnamed date that has come only twice
    holiday_preference = 1.1  # over a date that explains as much
    noise_occurrences = 4  # the usual noise counts for this many: fewer guards better against one-offs
    shrinkage = 0.8  # an effect whose statistic is this share of its threshold would be shrunk to nothing
    most_events, selection_cells = 48, 200_000
    driver_cells, driver_threshold = 5000, 5.0  # on which a known number's effect is sized; its t-statistic
    annual_widths = (0.5, 1.0, 2.0, 4.0)  # weeks of smoothing that are tried
    annual_evidence, least_annual_share = 9.0, 0.02  # chi-squared, and of the weekly changes' variance
    # A yearly wave is tested from so many years on, against swings of up to so many cycles a year.
    wave_years, wave_neighbours, wave_chance, wave_series = 1.08, 4, 0.002, 200
    most_years, shock = 8, 5.0  # a shock is this many median changes from the other years


class Zeros:
    cycles, fewest_steps = 6, 12  # at 0: for a place in the season, and for a stop
    chance = 1e-4
    most_missed = 0.02  # of a usual sale, on average, at the steps that a rule called 0 in training
    cells = 500_000


class Covariates:
    most_flags = 24  # for each category; its rarer values share all zeros
    fewest_cycles = 1.75  # a calendar input that came round less often merely tells the date
    days_for_dates = 1800  # of daily history, before the parts may see the time of year
    most_regressors = 16
    regressor_cells = 1_500_000  # bounds regressors x steps x steps, which is their work in one forecast
    most_tried = 48
    least_gain = 0.003  # of the squared error, for a regressor to be chosen
    least_evidence = 8.0  # chi-squared, on one degree of freedom
    # An effect carries one width beyond its range for this much of t-statistic above the least, up to a cap.
    least_support, support_a_width, farthest_allowance = 4.0, 5.0, 1.5
    most_widening, range_warning = 3.0, 0.25  # the bands' largest factor; widths beyond the range that warn


class Leaders:
    most, sure_lags = 6, 14  # for a target; lags that are tried however short the horizon
    threshold, least_correlation = 5.0, 0.15  # a t-statistic, and what is worth its cost
    farthest = 4.0  # mean sizes of a column's news: one shared shock is no evidence
    caution = 2.0  # a window's slopes must explain this many times what chance would


class Smoothing:
    cells = 60_000  # windows x steps that it is fitted to
    most_candidates = 32  # more suit unlike series better, and each costs a product in every forecast
    candidate_cells = 800_000  # bounds candidates x steps x steps
    mixture_windows = 4.0  # the even prior over candidates counts for this many separate windows
    lean_candidates = 5  # among many series
    prior_count = 0.5  # how strongly variances are pulled to their usual values
    first_rounds, rounds = 4, 9  # of updates to the variances: before and after changes of level are found
    stride = 1.6  # above 1, since similar kernels trade variance slowly; from 2 on the updates overshoot
    pooled_count = 1.0  # how strongly each of several targets is pulled to the variances of all
    lasting = 3  # steps, after which a change of level is believed
    shift_thresholds = (5.0, 8.0, 13.0, 25.0)  # the first that finds few changes of level is taken
    rare_shifts, few_shifts = 0.03, 2.5  # few: so many a window, or so many in all
    shift_gain = 0.05  # of the loss, for which common ones are taken out too
    absent = 7.0  # the logarithm by which a candidate turns a component down
    fewest_rises = 30  # to take a target that never fell for a running total
    diversity = 2.0  # how far candidates depart from the best variances
    # By how much each scale must beat `root`, which is never far off.
    shape_margins: ClassVar[dict[str, float]] = {
        "root": 0.0,
        "straight": 0.015,
        "log": 0.015,
        "spiky": 0.05,
        "rank": 0.02,
    }
    refit_steps = 3000  # among fewer, the smoother learns again from the validation steps too


class Sampling:
    training_cells = 150_000  # windows x steps ahead that are held at once: accuracy against time
    validation_cells = 16_000
    recency = 1.5  # above 1, more of a long series' windows are late ones
    in_phase = 0.5  # the most windows that start at the time of day at which the data end
    most_steps = 32  # of a window's horizon that are learned from
    flat_series_weight = 0.5
    farthest_error = 30.0  # in the smoother's spreads


class SeriesNetwork:
    training: ClassVar[dict[str, Any]] = {
        "epochs": 60,
        "patience": 4,
        "learning_rate": 3e-3,
        "weight_decay": 0.3,
        "optimizer": "adamw",
        "schedule": "constant",
    }
    loop: ClassVar[dict[str, Any]] = {
        "betas": (0.9, 0.95),
        "patience_share": 0.3,
        "min_gain": 3e-3,
        "averaging": 0.02,
    }
    batch_cells = 768  # windows x steps ahead
    reference_odds = 0.6  # of all reference forecasts together against the smoother, before any training
    widest = 0.37  # bands may widen by the separate windows to this power: among few, one shock would rule
    steps_per_epoch = 25
    width, dropout, decoder_width, embedding_width, step_width = 64, 0.2, 32, 8, 2
    lstm_steps = 12  # longer histories enter a few steps at a time
    most_embedded = 2000  # each of more values than this would be met too seldom to be learned
    unknown_share = 0.15  # of series and categories are hidden in training, so that unseen ones work
    sure_epochs = 8  # the most that a refit gets whatever validation says
    windows_an_epoch, idle_windows = 6, 30  # separate ones, that earn one of those; the first earn none
    passes_per_draw = 9
    refit_share = 0.5  # of the best epoch's number: a refit starts from that epoch's weights


class SeriesEnsemble:
    members, more_members = 2, 1  # more for one target of few series, where all else costs little
    few_series = 20
    network_time_share = 0.6  # of max_seconds
    rounds, patience = 300, 15
    huber_delta = 0.25  # in the smoother's spreads: so small that the trees learn about the median
    trees: ClassVar[dict[str, Any]] = {
        "learning_rate": 0.3,
        "num_leaves": 24,
        "min_data_in_leaf": 40,
        "feature_fraction": 0.4,
        "lambda_l2": 10,
        "max_bin": 63,
    }


class LeanModel:
    """For large forecasts: a shorter window, fewer features, and one narrow network in the members' place."""

    fewest_steps = 100_000  # in a forecast of all, among many series
    plain_steps = 84  # read in full, unless the seasons or the horizon ask for more
    by_step = ("references", "levels", "usual_far_season", "events", "known", "plain_lead", "plain_waves")
    candidates = 3  # of the smoother, which has put the most useful ones first
    decoder_width = 16
    refit_epochs = 5  # at most: among so many series, the validation steps have little new to teach


class Combination:
    # Each plain forecast's weight before any training, at the first step and at the last.
    usual: ClassVar[dict[str, tuple[float, float]]] = {
        "last season": (0.0, 0.06),
        "recent median": (0.0, 0.08),
        "analogs": (0.0, 0.04),
        "seasonal analogs": (0.1, 0.08),
        "profile at the recent level": (0.07, 0.1),
        "forecast on another scale": (0.0, 0.06),
        "long season's turn": (0.0, 0.1),
    }
    farthest = 30.0  # in the smoother's spreads: a plain forecast beyond that counts as no farther
    prior_windows = 30.0  # separate ones, that speak for those weights
    rows, rounds, least_error = 30_000, 4, 0.15  # of reweighted least squares


class PointParts:
    tree_rows, linear_rows = 50_000, 60_000
    farthest_linear_error = 6.0  # least squares would chase larger ones


class Blending:
    sharpness = 2.0  # how fast validation overrules the priors
    most_evidence = 150.0  # windows: series share their shocks, so many of one period are no proof
    half_trust = 80  # separate training windows, at which the learners get half of the trust that they can
    half_spread_trust = 35  # likewise for their bands, which are too narrow after learning from few windows
    least_trust, most_trust = 0.42, 0.97
    # The most trust among so many series or more, whose windows share the same few years.
    panel_series, panel_trust = 8, 0.65
    least_trees, most_trees = 0.1, 0.4  # their share of that trust; the network has the rest
    combined = 0.9  # of what the learners leave, the share that the combination takes from the smoother
    low_mean_prior = 30.0  # sales that speak for leaving a slow seller's mean as it is
    low_margin = 0.03  # of the highest quantile: a low one this near the floor is at it
    slow_level = 3.0  # in usual sales: a window of a higher level is no slow seller's
    low_mean_cells = 40_000  # windows x steps ahead, on which that mean is checked
    least_gain = 0.004  # of the loss, that a part must bring to be served to many series
    # A baseline takes over if it wins by the first of these over the root of the separate windows, and by the
    # second over their number: in one or two, any forecast may lose by half.
    baseline_margin, few_windows_margin = 0.5, 3.0
    target_worth = 0.5  # each further target adds this share of the first one's windows
    baseline_cost, least_weight = 6.0, 0.04  # the log-odds against a baseline; a lighter part is dropped
    trust_sd, balance_sd, spread_sd = 0.3, 0.4, 0.4  # of the priors on the weights
    widening_sd, shape_sd = 0.15, 0.4  # of the priors on the logarithm of the bands' factors
    caution = 0.3  # how much wider the bands of a model that learned from little are expected to be


class Groups:
    most_own, fewest_steps = 1000, 12  # groups with a forecast of their own, or a tenth of the series
    windows, most_origins = 3000, 16  # that are forecast in validation, and as many again before it
    trust_shares = (0.0, 0.3, 0.6, 0.8)  # of the groups' own forecasts, that are tried
    usual_share, share_sd = 0.55, 0.25  # of the prior on it
    trust_evidence, series_weight = 4.0, 2.0  # for each window; of the series' own loss, against all levels'
    usual_correlation, farthest_error = 0.3, 4.0  # where none can be measured; in standard deviations
    least_inflation = 0.05  # of a group's variance, over what it would be if its members were independent
    least_between = 0.05  # the variance of the logarithm by which a level's groups differ in their inflation
    most_scored, most_scored_origins = 300, 256  # groups of a level that are calibrated on and scored
    prior_windows, widest = 2.0, 2.0  # that speak for leaving a level's bands alone; their largest factor
    usual_persistence = 0.4  # of an error from one step to the next, where the horizon has only one
    caution = 12.0  # what a lasting error adds to a total's variance, for a horizon as long as the history


class Totals:
    paths = 1024
    most_blocks = 192
    shared = 0.25  # the smoother knows nothing of its own faults, which last through the horizon
    prior_windows = 6.0  # the smoother's own correlation counts for this many validation windows
    most_windows = 60.0


# Tables: what a prediction, its quantiles and its drift read. A fitted object holds a copy of each.

LARGEST_NUMBER = 1e100  # as sent: its square is still finite
LARGEST_INPUT = 1e6  # standard deviations: beyond any real input, and far below where float32 overflows
LARGEST_LOGARITHM = 20.0  # of a network's output


@dataclass(frozen=True)
class SpreadSettings:
    widest: float = 3.0  # inputs change a row's spread by at most e to this power
    farthest_input: float = 3.0  # standard deviations, beyond which an input widens the band no more
    flattening: float = 0.2  # how soon an input's effect levels off before that


@dataclass(frozen=True)
class DriftSettings:
    most_rows: int = 10_000  # that are compared
    empty_weight: float = 2.0  # of a change in the share of empty cells
    unseen_weight: float = 2.0  # extra, of a category's new values: no season explains them
    highest_score: float = 1e6


@dataclass(frozen=True)
class ExplanationSettings:
    predictions: int = 256  # for each row, but two for each feature at least: the time goes with it
    most_backgrounds: int = 10  # more average interactions better
    centring_rows: int = 200  # made-up rows, over which each feature's contributions average 0
    seed: int = 0


# Tables: training


class TableIntervals:
    farthest_logit, logits = 14.0, 281  # quantiles are kept at even log-odds, so the tails get their share
    training_rows, validation_rows = 2500, 4000  # more cost time in every job
    rows_for_unknowns = 1000  # shared among the categories
    stretches = 6  # of validation time, whose differences in bias widen the bands
    most_columns, folds = 48, 4  # of the fit of the spread to the inputs
    fewest_rows = 8
    independent_rows = 200  # neighbours' errors are alike, so more rows than this are no more proof
    zero_bins = 16  # of predictions, each with its own chance of a 0
    fewest_zeros, least_zero_share = 10, 0.02


class DriftLimits:
    quantiles, common_values = 20, 20  # that describe a number and a category
    rows_a_stretch = 256
    margin, least_shift = 1.5, 0.1  # beyond training's own stretches: less alarms sooner, and more falsely
    far_ranges = 3.0  # `out_of_range` is this many training ranges beyond the range's end


@dataclass(frozen=True)
class Effort:
    """How much the default table kind spends. An epoch of its networks is a run of steps, not a pass."""

    members: int  # networks: more average their luck away, and cost time at every predict
    width: int
    batch_rows: int
    rows_a_step: int  # an epoch has a step for this many training rows: validating must stay cheap
    steps: tuple[int, int]  # but at least and at most so many
    patience_steps: int
    learning_rate: float
    loop: dict[str, Any]
    tree_patience: int
    tree_gain: float  # a smaller relative gain does not renew the patience
    trees: dict[str, Any]


class TableEnsemble:
    # A small step's cost is mostly Python's, so the networks take few, long ones.
    quick = Effort(
        members=5,
        width=32,
        batch_rows=512,
        rows_a_step=800,
        steps=(8, 50),
        patience_steps=35,
        learning_rate=0.013,
        loop={"betas": (0.9, 0.95), "averaging": 0.04, "patience_share": 0.2, "min_gain": 0.006},
        tree_patience=15,
        tree_gain=0.001,
        trees={"learning_rate": 0.13, "num_leaves": 24},
    )
    # For many rows, which bear more detail, and for penalties and trading losses, whose gradients are noisy.
    thorough = Effort(
        members=6,
        width=64,
        batch_rows=256,
        rows_a_step=400,
        steps=(15, 100),
        patience_steps=120,
        learning_rate=0.004,
        loop={"betas": (0.9, 0.95), "averaging": 0.01, "patience_share": 0.25, "min_gain": 0.004},
        tree_patience=25,
        tree_gain=0.0005,
        trees={"learning_rate": 0.15, "num_leaves": 63},
    )
    many_rows, large_batch_rows, batch_times = 150_000, 1024, 32
    trees: ClassVar[dict[str, Any]] = {"feature_fraction": 0.7, "max_bin": 63, "cat_l2": 30}
    rounds, refit_rounds = 500, 1.3  # more rows bear more rounds
    most_tree_targets = 16  # each target needs trees of its own, in training and at every predict
    refit_share, least_refit_steps = 0.6, 16  # of the best epoch's number: a refit starts from its weights
    embedding_width, initial_size = 8, 0.4
    embedding_gain, skip_gain, input_gain = 3.0, 0.3, 4.0  # a weight is its parameter times this: its speed
    unknown_share = 0.1  # of category cells are hidden in training, so that unseen values work
    wide_columns = 200  # beyond it the networks would learn mostly noise, so they see only some
    rows_a_column, seen_columns = 40, (16, 150)


class TableFeatures:
    most_anchors = 64
    anchor_prior_rows = 3.0  # the level is pulled towards the anchors' plain mean as by this many rows
    most_values = 1000  # of a category that the parts tell apart; beyond it, they also get its means
    few_rows = 20  # a mean over fewer rows than this gives too much of each row's own target away
    ramps, few_values = 8, 25  # for a column; one with few values, such as the hour, gets one for each
    most_ramps, rows_for_ramps = 160, 500
    soft_limit = 3.0  # robust standard deviations
    eras, rows_for_eras = 6, 300
    era_trial_epochs, era_gain = 5, 0.94  # eras stay if by then they cut the validation loss to this share


class TableBlending:
    most_rows = 20_000
    prior_weights: ClassVar[dict[str, float]] = {"networks": 0.5, "trees": 0.45, "linear": 0.05}
    caution, caution_rows = 0.2, 30  # leaving the prior weights must pay, the more so with few rows
    runs = 12  # of validation times: a gain in only one or two of them is little evidence
    lucky_evidence = 2.0  # twice the log-likelihood that choosing among epochs, rounds and weights gains
    # Trees and networks give way to the linear part unless they gain this share of its loss. Most tables
    # bend, so that is taken at 20 to 1 beforehand: at lower odds, a short validation misleads.
    least_bend, bending_evidence = 0.01, 6.0
    clear_evidence, clear_gain = 4.0, 0.01  # from which a baseline is served in the blend's place
    row_tolerance = 1.05  # unless its errors, each over its row's spread, are this many times the blend's
