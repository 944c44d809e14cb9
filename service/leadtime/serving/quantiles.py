"""Quantile levels, as a query asks for them and as a reply spells them."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from leadtime.limits import Limits
from leadtime_models.errors import InputError, listing


def parse_levels(texts: Iterable[str], limits: Limits) -> list[float]:
    """In rising order, each once."""
    levels = sorted({parse_level(part) for text in texts if text for part in text.split(",")})
    limits.check_option("max_quantiles", len(levels), "query", "quantiles")
    return levels


def parse_level(text: str) -> float:
    try:
        if 0 < (level := float(text)) < 1:
            return level
    except ValueError:
        pass
    message = f"A quantile is a number between 0 and 1, such as 0.9, and {listing([text])} is not."
    raise InputError(message, ("query", "quantiles"))


@lru_cache(maxsize=1024)
def spell_level(level: float) -> str:
    """The shortest decimal: 0.00001, not 1e-05."""
    return np.format_float_positional(level)
