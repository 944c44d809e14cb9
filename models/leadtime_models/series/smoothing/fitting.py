"""Fit the smoother by likelihood, and choose its scale by its forecasts of training windows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import in_threads
from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.kernels import Component, KernelPrior, kernel_prior
from leadtime_models.series.smoothing.likelihood import fit_regression, update_variances
from leadtime_models.series.smoothing.process import Regression, Smoother
from leadtime_models.series.smoothing.regressors import choose_regressors, regressors_of
from leadtime_models.series.smoothing.warping import Shape, TargetProfile, level_and_spread, profile_of


@dataclass(frozen=True)
class FitWindows:
    """Training windows of one target, oldest step first."""

    histories: Floats  # [windows, steps], with NaN gaps
    actual: Floats  # [windows, horizon], NaN past the training steps
    known: Floats  # [windows, steps + horizon, columns]
    waves: int  # how many of those columns, the last, are the calendar's
    share: float  # they overlap, so each is worth only this share of a separate window
    profile: TargetProfile | None = None  # if it is settled already

    def history(self, profile: TargetProfile, regressors: Indexes) -> Context:
        return Context.of(
            profile.warp(self.histories).apply(self.histories),
            regressors_of(self.known, regressors, SmoothingSettings.slow_steps),
        )


class SmootherFit(NamedTuple):
    profile: TargetProfile
    smoother: Smoother
    evidence: Floats  # [known columns]: the t-statistic of each one's effect


def fit_smoothers(
    samples: list[FitWindows], periods: list[int], lean: bool = False, threads: int = 1
) -> list[SmootherFit]:
    """One for each target. Several first fit their variances together, and each then departs from those.

    A `lean` smoother keeps only the candidates that matter, since each costs a product in every forecast.
    """
    preset, steps, horizon = presets.Smoothing, samples[0].histories.shape[1], samples[0].actual.shape[1]
    prior = kernel_prior(steps + horizon, periods)
    fits = in_threads(lambda sample: _Fit(sample, prior, periods, lean), samples, threads)
    values = np.vstack([fit.cleaned()[place :: len(fits)] for place, fit in enumerate(fits)])
    inside = np.vstack([fit.history.inside[place :: len(fits)] for place, fit in enumerate(fits)])
    pooled = prior.usual
    for _ in range(preset.first_rounds):
        pooled = update_variances(pooled, values, inside, prior, min(samples[0].share * len(fits), 1))
    shared = replace(prior, usual=pooled, count=preset.pooled_count) if len(fits) > 1 else prior
    return in_threads(lambda fit: fit.finish(pooled, shared), fits, threads)


class _Fit:
    """One target's smoother, as it is improved."""

    def __init__(self, sample: FitWindows, prior: KernelPrior, periods: list[int], lean: bool) -> None:
        self._lean = lean
        steps, horizon = sample.histories.shape[1], sample.actual.shape[1]
        self._sample, self._prior = sample, prior
        self._profiles = [sample.profile] if sample.profile else _profiles(sample.histories, lean)
        regressors, self._evidence = choose_regressors(
            sample.known[:, :steps], sample.waves, sample.histories, periods, sample.share
        )
        regression = Regression(np.zeros(len(regressors)), np.full(len(regressors), 10.0))
        self._smoother = Smoother(
            steps,
            horizon,
            prior.kernels,
            prior.usual[None],
            regressors,
            regression,
            1.0,
            0.0,
            SmoothingSettings(),
        )
        self.history = sample.history(self._profiles[0], regressors)

    def cleaned(self) -> Floats:
        """The windows less their covariates and changes of level, by the smoother as it stands."""
        self._smoother = _with(
            self._smoother, regression=fit_regression(self._smoother, self.history, self._sample.share)
        )
        return self._smoother.without_shifts(
            self._smoother.without_covariates(self.history)[0], self.history
        )[0]

    def finish(self, variances: Floats, prior: KernelPrior) -> SmootherFit:
        preset, sample = presets.Smoothing, self._sample
        self._smoother = replace(self._smoother, variances=variances[None])
        if not self._profiles[0].sparse:
            self._smoother = self._with_shifts()
        values = self.cleaned()
        for _ in range(preset.rounds):
            variances = update_variances(variances, values, self.history.inside, prior, sample.share)
        self._smoother, profile = replace(self._smoother, variances=variances[None]), self._profiles[0]
        if len(self._profiles) > 1:
            profile = min(
                self._profiles, key=lambda one: self._loss(one) * (1 + preset.shape_margins[one.shape])
            )
        self._smoother = replace(self._smoother, variances=self._candidates(variances, values, prior))
        self._smoother = _with(self._smoother, log_priors=self._log_priors(values))
        return SmootherFit(profile, self._suited(self._smoother, profile), self._evidence)

    def _loss(self, profile: TargetProfile, smoother: Smoother | None = None) -> float:
        return _forecast_loss(profile, self._suited(smoother or self._smoother, profile), self._sample)

    def _with_shifts(self) -> Smoother:
        """It looks for changes of level as far as they are rare. Where they are common they are the series'
        own way of moving, unless taking them out clearly forecasts better.
        """
        preset, plain, profile = presets.Smoothing, self._smoother, self._profiles[0]
        values = plain.without_covariates(self.history)[0]
        options = [
            _with(plain, lasting=preset.lasting, settings=replace(plain.settings, shift_threshold=threshold))
            for threshold in preset.shift_thresholds
        ]

        def is_rare(option: Smoother) -> bool:
            found = int(np.count_nonzero(option.without_shifts(values, self.history)[1]))
            return found <= max(preset.rare_shifts * len(values), preset.few_shifts / self._sample.share)

        if is_rare(options[0]):
            return options[0]
        eager, usual = options[0], next(filter(is_rare, options[1:]), plain)
        losses = [self._loss(profile, one) for one in (eager, usual)]
        return eager if losses[0] < (1 - preset.shift_gain) * losses[1] else usual

    def _suited(self, smoother: Smoother, profile: TargetProfile) -> Smoother:
        """The same candidates, with the regression and the usual noise of this shape of the target."""
        history = self._sample.history(profile, smoother.regressors)
        errors = smoother.without_covariates(history)[0] @ smoother.factors.whiten[0] * history.inside
        noises = np.sqrt((errors**2).sum(1) / np.maximum(history.degrees, 1))
        noises = noises[noises > smoother.settings.least_noise]
        usual = float(np.median(noises)) if len(noises) else 0.5
        regression = fit_regression(smoother, history, self._sample.share)
        return _with(
            smoother, regression=regression, usual_noise=usual, noise_floor=0.3 * usual * profile.sparse
        )

    def _candidates(self, best: Floats, values: Floats, prior: KernelPrior) -> Floats:
        """Departures from the best variances and from the usual ones."""
        preset, steps, components = presets.Smoothing, self._smoother.steps, prior.components
        count = min(preset.candidate_cells // steps**2, preset.most_candidates) - 1
        if count < 1:
            return best[None]
        spread = preset.diversity * min(1, 60 / steps) ** 0.5
        departures = np.random.default_rng(0).normal(0, spread, (count, len(Component)))
        centres = np.where(np.arange(count)[:, None] % 3 == 2, self._prior.usual, best)
        if self._profiles[0].sparse:  # a run of zeros looks perfectly smooth, and would pick an extreme
            departures /= 3
        elif count >= 8:  # noise about a fixed level, and a random walk
            departures[-2:], centres[-2:] = -preset.absent, self._prior.usual
            departures[-2:, Component.SEASON] = departures[-2, Component.NOISE] = departures[
                -1, Component.LEVEL
            ] = 0
        variances = np.vstack([best, centres * np.exp(departures[:, components])])
        # The candidate that is never far off goes first.
        _, _, weights = replace(self._smoother, variances=variances).explain(values, self.history)
        order = [int(np.log(weights[: max(count - 1, 1)] + 1e-4).sum(1).argmax())]
        if not self._lean:
            order += range(len(variances))
        else:
            while len(order) < preset.lean_candidates:
                order.append(int(np.log(np.maximum(weights, weights[order].max(0)) + 1e-4).sum(1).argmax()))
        return variances[list(dict.fromkeys(order))]

    def _log_priors(self, values: Floats) -> Floats:
        """[candidates, 1]: the weights of a mixture, by expectation maximisation."""
        likelihoods = self._smoother.explain(values, self.history)[2]
        even = priors = np.full((len(likelihoods), 1), 1 / len(likelihoods))
        for _ in range(8):
            shares = priors * likelihoods / (priors * likelihoods).sum(0)
            priors = (
                self._sample.share * shares.sum(1, keepdims=True) + presets.Smoothing.mixture_windows * even
            )
        return np.asarray(np.log(priors / priors.sum(), dtype=np.float32))


def _with(smoother: Smoother, **changes: Any) -> Smoother:
    """For changes that leave its factors as they are, which are slow to make."""
    changed = replace(smoother, **changes)
    vars(changed)["factors"] = smoother.factors
    return changed


def _forecast_loss(profile: TargetProfile, smoother: Smoother, sample: FitWindows) -> float:
    """Likelihood would favour the log scale even where it turns a steady rise into an explosive one."""
    grid = QuantileGrid(presets.QUANTILE_GRID)
    smoothed = smoother.forecast(sample.history(profile, smoother.regressors))
    quantiles = profile.warp(sample.histories).undo(
        smoothed.mean[..., None] + smoothed.spread[..., None] * grid.normal
    )
    moves = np.abs(np.diff(np.hstack([sample.histories, sample.actual])))
    scales = level_and_spread(moves)[0]
    weights = ~np.isnan(sample.actual) * np.divide(1, scales, np.zeros_like(scales), where=scales > 0)
    losses = (grid.summed_pinball(quantiles, np.nan_to_num(sample.actual)) * weights).sum(1)
    # By their roots, or the few windows around a shock would decide for all.
    return float(np.sqrt(losses).mean() ** 2)


def _profiles(histories: Floats, lean: bool) -> list[TargetProfile]:
    """One for each scale that might suit, the safest first."""
    profile = profile_of(histories)
    shapes: list[Shape] = ["straight"]
    if not profile.sparse:
        shapes = ["straight", "spiky"] if (histories < 0).any() else ["root", "straight", "log", "spiky"]
    if not (lean or (profile.sparse and profile.whole)):
        shapes.append("rank")
    return [replace(profile, shape=shape) for shape in shapes]
