"""A plain sentence on whether a model beats its baselines. A gain that could be chance is not claimed."""

import math
from collections.abc import Mapping

from leadtime_models.metrics.skill import Contest
from leadtime_models.presets import SkillTest
from leadtime_models.report import Finding, Standing, Verdict

BENCHMARK, FAR_BENCHMARK = "benchmark", "benchmark, far ahead"
_NAMES = {
    "mean": "the mean",
    "last_value": "the last value known",
    "naive": "the last value",
    "seasonal_naive": "the value a season ago",
    "linear": "a linear fit",
    "equal_weight": "equal weights",
    BENCHMARK: "the benchmark",
}


def finding_of(contest: Contest) -> Finding:
    if contest.is_won:
        return "too_few_rows" if contest.is_one_occasion else "better"
    if contest.is_thin and not contest.reversed().is_won:
        return "too_few_rows"
    return "unclear" if _is_ahead(contest) else "no_better"


def verdict_of(contests: Mapping[str, Contest], far: Contest | None = None) -> Verdict:
    """From the model's contest with each baseline. The best is the one that it fares worst against.

    `far` is that with the benchmark over the later half of a horizon. A benchmark may have been made so far
    ahead, and then a win at the nearer steps alone would only come from knowing more.
    """
    findings = {name: finding_of(contest) for name, contest in contests.items()}
    if only_near := far is not None and findings[BENCHMARK] == "better" and not _is_ahead(far):
        findings[BENCHMARK] = "unclear"
    ranked = sorted(contests, key=lambda name: -_shortfall(contests[name]))
    simple, benchmark = [name for name in ranked if name != BENCHMARK][:1], contests.get(BENCHMARK)
    # A benchmark has rows of its own, so it must be beaten too, unless they are too few to judge by.
    counts = benchmark is not None and (findings[BENCHMARK] != "too_few_rows" or not simple)
    deciding = [name for name in ranked if name in simple or (name == BENCHMARK and counts)]
    best = next((name for name in deciding if findings[name] != "better"), deciding[0])
    contest, finding = contests[best], findings[best]
    summary, standing = _summary(contests, best, finding), None
    if benchmark is not None:
        standing = Standing(finding=findings[BENCHMARK], ratio=benchmark.ratio, rows=benchmark.rows)
        against = _against_benchmark(benchmark, standing.finding)
        if far is not None and only_near:
            scores = _scores(far, "the benchmark")
            against = f"It beats the benchmark only at the nearer steps: at the later ones, {scores}."
        elif finding == standing.finding == "too_few_rows" and benchmark.rows == contest.rows:
            against = f"On those, {_scores(benchmark, 'the benchmark')}."
        if best != BENCHMARK:
            summary += f" {against}"
        elif only_near:
            summary = f"Does not clearly beat the baselines. {against}"
    return Verdict(
        beats_baselines=finding == "better",
        finding=finding,
        best_baseline=best,
        metric=contest.measure.metric,
        ratio=contest.ratio,
        benchmark=standing,
        summary=summary,
    )


def withheld(verdict: Verdict, because: str) -> Verdict:
    """For scores that may rest on values from the future."""
    if not verdict.beats_baselines:
        return verdict
    summary = f"Cannot tell whether it beats the baselines: {because}"
    return verdict.model_copy(update={"beats_baselines": False, "finding": "overlap", "summary": summary})


def _summary(contests: Mapping[str, Contest], best: str, finding: Finding) -> str:
    contest, steps = contests[best], best.removeprefix("seasonal_naive_")
    scores = _scores(contest, f"the best baseline, {_NAMES.get(best, f'the value {steps} steps earlier')}")
    if finding == "better":
        return f"Beats every baseline: {scores}."
    if finding == "too_few_rows":
        return (
            f"There are too few rows to tell whether it beats the baselines: {_evidence(contest)}, {scores}."
        )
    if finding == "unclear":
        return f"Does not clearly beat the baselines: {scores}, a gain that could be chance."
    mean = contests.get("mean")
    if mean is not None and not contest.measure.signed and not _is_ahead(mean):
        return f"Shows no skill beyond the mean: {scores}."
    return f"Does not beat the baselines: {scores}."


def _against_benchmark(contest: Contest, finding: Finding) -> str:
    opening = {
        "better": "It beats the benchmark",
        "unclear": "It does not clearly beat the benchmark",
        "too_few_rows": "There are too few rows to tell whether it beats the benchmark",
    }.get(finding, "It does not beat the benchmark")
    return f"{opening}: {_evidence(contest)}, {_scores(contest, 'the benchmark')}."


def _is_ahead(contest: Contest) -> bool:
    """By enough to show in a sentence."""
    return contest.own < contest.theirs if contest.ratio is None else contest.ratio < 0.9995


def _shortfall(contest: Contest) -> float:
    shortfall = contest.own - contest.theirs if contest.ratio is None else contest.ratio
    return -math.inf if math.isnan(shortfall) else shortfall


def _evidence(contest: Contest) -> str:
    rows = f"on {_counted(contest.rows, 'row')}"
    if contest.span > 1 and contest.times < SkillTest.ample_spans * contest.span:
        return f"{rows} from {_counted(math.ceil(contest.times / contest.span), 'separate period')}"
    return rows if contest.times == contest.rows else f"{rows} from {_counted(contest.times, 'period')}"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _scores(contest: Contest, rival: str) -> str:
    title, ratio = contest.measure.title, contest.ratio
    if math.isnan(contest.own) or math.isnan(contest.theirs):
        return f"its {title} is undefined"
    if ratio is None:
        return f"its {title} is {0.0 - contest.own:.3f}, against {0.0 - contest.theirs:.3f} for {rival}"
    if not ratio < 1000:
        gap = "far above"
    elif ratio >= 2:
        gap = f"{ratio:.1f} times"
    elif abs(ratio - 1) <= 0.0005:
        gap = "the same as"
    else:
        gap = f"{abs(ratio - 1):.1%} {'below' if ratio < 1 else 'above'}"
    return f"its {title} is {gap} that of {rival}"
