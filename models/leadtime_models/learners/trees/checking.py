"""Trees as a checkpoint holds them. LightGBM trusts its text: a wrong number can hang or crash it."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadtime_models.learners.trees.batches import CATEGORICAL, field

_HEAD = re.compile(
    r"tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
    r"max_feature_idx=(?P<last_column>\d{1,9})\n"
    r"objective=(?:regression|quantile|huber|poisson|tweedie)\n(?:average_output\n)?"
    r"feature_names=[\w ]+\n(?:monotone_constraints=[-01 ]+\n)?feature_infos=[-+.:\[\]\w ]+\n\n",
    re.ASCII,
)
_WHOLE, _REAL = r"[-\d ]*", r"[-+.\w ]*"
_TREE = re.compile(
    r"Tree=\d+\nnum_leaves=(?P<leaves>[1-9]\d{0,4})\nnum_cat=(?P<subsets>\d{1,5})\n"
    rf"split_feature=(?P<columns>{_WHOLE})\nthreshold=(?P<thresholds>{_REAL})\n"
    rf"decision_type=(?P<decisions>{_WHOLE})\n"
    rf"left_child=(?P<left>{_WHOLE})\nright_child=(?P<right>{_WHOLE})\nleaf_value=(?P<values>{_REAL})\n"
    r"(?:cat_boundaries=(?P<boundaries>[\d ]+)\ncat_threshold=(?P<words>[\d ]+)\n)?"
    rf"is_linear=0\nshrinkage={_REAL}\n\n\n",
    re.ASCII,
)
_END = "end of trees\n"
# Statistics are over half of the text. Given `tree_sizes`, LightGBM parses in threads, where an error aborts.
_NEEDLESS = re.compile(r"\n(?:tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*")


def trimmed(text: str) -> str:
    """What LightGBM wrote, less what predicting does not need. LightGBM still reads it."""
    return _NEEDLESS.sub("", text[: text.index(_END)]) + _END


def check_trees(text: str) -> None:
    """Raises ValueError unless the text is as `trimmed` leaves it, and sound."""
    head = _HEAD.match(text)
    if head is None:
        raise ValueError("its trees are not in LightGBM's format")
    start = head.end()
    while (tree := _TREE.match(text, start)) and _has_all_its_numbers(tree):
        start = tree.end()
    _require(start > head.end() and text[start:] == _END, "a tree is not in LightGBM's format")
    _check_splits(text, int(head["last_column"]))


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _has_all_its_numbers(tree: re.Match[str]) -> bool:
    leaves, subsets = int(tree["leaves"]), int(tree["subsets"])
    by_split = (tree[name] for name in ("columns", "thresholds", "decisions", "left", "right"))
    if len(tree["values"].split()) != leaves or any(len(each.split()) != leaves - 1 for each in by_split):
        return False
    if tree["boundaries"] is None:
        return not subsets
    boundaries = [int(boundary) for boundary in tree["boundaries"].split()]
    ends = len(boundaries), boundaries[:1], boundaries[-1:]
    return ends == (subsets + 1, [0], [len(tree["words"].split())]) and boundaries == sorted(set(boundaries))


def _check_splits(text: str, last_column: int) -> None:
    leaves = field(text, "num_leaves")
    tree_of = np.arange(len(leaves)).repeat(leaves - 1)
    places = np.arange(len(tree_of)) - (np.cumsum(leaves - 1) - (leaves - 1))[tree_of]

    def by_split(name: str, dtype: type = np.int64) -> NDArray[Any]:
        values = field(text, name, dtype)
        _require(len(values) == len(tree_of), f"{name} holds something other than numbers")
        return values

    columns, decisions = by_split("split_feature"), by_split("decision_type")
    _require(((columns >= 0) & (columns <= last_column)).all(), "a split reads a column that is not there")
    for child in (by_split("left_child"), by_split("right_child")):
        # A child is a later split, or ~leaf, so every walk ends.
        is_split = (child > places) & (child < leaves[tree_of] - 1)
        is_leaf = (child < 0) & (~child < leaves[tree_of])
        _require((is_split | is_leaf).all(), "a split leads back up its tree, or out of it")
    subsets = by_split("threshold", float)
    is_there = (subsets >= 0) & (subsets < field(text, "num_cat")[tree_of])
    _require(is_there[decisions & CATEGORICAL > 0].all(), "a split names categories that are not there")
    values = field(text, "leaf_value", float)
    _require(len(values) == leaves.sum(), "leaf_value holds something other than numbers")
