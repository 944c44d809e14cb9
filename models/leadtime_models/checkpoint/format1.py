"""Format 1 as a document of the current format.

Format 1 left many numbers in the source. They stand here as they were, and must never change.
"""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from leadtime_models.checkpoint.codec import Document
from leadtime_models.checkpoint.format1_series import convert_series
from leadtime_models.checkpoint.format1_table import convert_table


def convert(content: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Document:
    state = content["state"]
    for path, array in arrays.items():  # JSON and arrays were two trees with the same branches
        if not path.startswith("forecaster."):
            *branches, leaf = path.split(".")
            node = state
            for branch in branches:
                node = node.setdefault(branch, {})
            node[leaf] = array
    state |= state.pop("own") | {"tag": content["family"], "reading": content["reading"]}
    return convert_series(state, arrays) if content["family"] == "series" else convert_table(state)
