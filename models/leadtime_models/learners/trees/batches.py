"""LightGBM's trees on many rows at once, about ten times as fast as its own row-by-row walk.

A leaf's rows are held as bits. Each tree's splits are replayed in the order that they were made: split k
moves some rows of an earlier leaf to the new leaf k + 1. All trees take that step together.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leadtime_models.arrays import Floats, Integers

MOST_LEAVES = 256  # a leaf's number is one byte
_CELLS = 1 << 22  # leaves × words of rows held at once
_TREES_AT_ONCE = 32  # their rows' values stay in the processor's cache
# The bits of LightGBM's decision_type.
CATEGORICAL, _GAPS_GO_LEFT, _SAW_GAPS = 1, 2, 8


def field(text: str, name: str, dtype: type = np.int64) -> NDArray[Any]:
    """One field of every tree, end to end."""
    joined = " ".join(re.findall(rf"\n{name}=(.+)", text))
    return np.fromstring(joined, dtype, sep=" ") if joined else np.zeros(0, dtype)


class _Cuts(NamedTuple):
    column: int
    gaps_go_right: bool
    thresholds: Floats  # [splits, 1]
    singles: Floats  # rounded down to float32, which gives float32 cells the same answers in half the time

    @classmethod
    def of(cls, column: int, gaps_go_right: bool, thresholds: Floats) -> _Cuts:
        with np.errstate(over="ignore"):
            singles = thresholds.astype(np.float32)
            singles = np.where(singles > thresholds, np.nextafter(singles, np.float32(-np.inf)), singles)
        return cls(column, gaps_go_right, thresholds[:, None], singles[:, None])

    def go_right(self, cells: Floats) -> NDArray[Any]:
        thresholds = self.singles if cells.dtype == np.float32 else self.thresholds
        # A gap fails every comparison.
        return ~(cells <= thresholds) if self.gaps_go_right else cells > thresholds


class _Subsets(NamedTuple):
    column: int
    outside: NDArray[np.uint8]  # [splits, bytes]: a bit for each code; the last byte is for all higher ones

    def go_right(self, cells: Floats) -> NDArray[Any]:
        last = 8 * self.outside.shape[1] - 1
        codes = np.where((cells >= 0) & (cells < last), cells, last).astype(np.intp)
        return np.bitwise_and(self.outside.take(codes >> 3, 1), (1 << (codes & 7)).astype(np.uint8))


class BatchTrees:
    def __init__(self, text: str) -> None:
        leaves = field(text, "num_leaves")
        is_leaf = np.arange(leaves.max()) < leaves[:, None]  # [trees, leaves]
        is_split, tree_of = is_leaf[:, 1:], np.arange(len(leaves)).repeat(leaves - 1)
        self._values: Floats = np.zeros(is_leaf.shape)
        self._values[is_leaf] = field(text, "leaf_value", float)
        if "\naverage_output\n" in text:
            self._values /= len(leaves)
        self._logarithmic = re.search(r"\nobjective=(poisson|tweedie)", text) is not None
        self._tests, answers = _tests(text, tree_of)
        # Past a tree's last split comes answer 0, which sends no row right.
        self._answers, sources = np.zeros((2, *is_split.shape), np.intp)
        self._answers[is_split], sources[is_split] = answers, _split_leaves(text, leaves, tree_of)
        self._sources = sources * len(leaves) + np.arange(len(leaves))[:, None]

    def predict(self, x: Floats) -> Floats:
        step = 64 * min(max(_CELLS // self._values.size, 1), 16)
        sums = np.concatenate([self._sums(x[start : start + step]) for start in range(0, len(x), step)])
        return np.exp(sums) if self._logarithmic else sums

    def _sums(self, x: Floats) -> Floats:
        trees, leaves = self._values.shape
        reached, sums = self._reached_leaves(x), np.zeros(len(x))
        offsets = leaves * np.arange(trees)[:, None]
        for start in range(0, trees, _TREES_AT_ONCE):
            some = slice(start, start + _TREES_AT_ONCE)
            sums += self._values.take(reached[some, : len(x)] + offsets[some], mode="wrap").sum(0)
        return sums

    def _reached_leaves(self, x: Floats) -> NDArray[np.uint8]:
        """[trees, rows], with the rows filled up to whole words."""
        (trees, leaves), words = self._values.shape, -(-len(x) // 64)
        columns = np.zeros((x.shape[1], 64 * words), x.dtype)
        columns[:, : len(x)] = x.T
        # With a larger buffer NumPy copies several rows into one loop, at thrice the cost.
        with np.errstate():  # restores the size
            np.setbufsize(max(64 * words, 256))
            packed = [np.packbits(test.go_right(columns[test.column]), 1) for test in self._tests]
        answers = np.concatenate([np.zeros((1, 8 * words), np.uint8), *packed]).view(np.uint64)
        rows_in = np.empty((leaves * trees, words), np.uint64)
        rows_in[:trees] = ~np.uint64(0)
        by_leaf = rows_in.reshape(leaves, trees, words)
        for new_leaf, (sources, asked) in enumerate(zip(self._sources.T, self._answers.T, strict=True), 1):
            before = rows_in.take(sources, 0)
            moved = np.bitwise_and(before, answers.take(asked, 0), out=by_leaf[new_leaf])
            rows_in[sources] = before ^ moved
        reached = np.zeros((trees, 64 * words), np.uint8)
        for bit in reversed(range((leaves - 1).bit_length())):
            has_bit = np.bitwise_or.reduce(by_leaf[np.arange(leaves) >> bit & 1 == 1])
            reached += reached
            reached += np.unpackbits(has_bit.view(np.uint8), 1)
        return reached


def _split_leaves(text: str, leaves: Integers, tree_of: Integers) -> Integers:
    """The leaf that each split cut in two. The left half kept its number, so it is the leftmost one below."""
    left, first_split = field(text, "left_child"), (np.cumsum(leaves - 1) - (leaves - 1))[tree_of]
    below = left.copy()
    for _ in range(leaves.max()):
        inner = np.flatnonzero(below >= 0)
        below[inner] = left[first_split[inner] + below[inner]]
    return ~below


def _tests(text: str, tree_of: Integers) -> tuple[list[_Cuts | _Subsets], Integers]:
    """The distinct questions that the splits ask, by column, and each split's answer's number, from 1."""
    columns, thresholds = field(text, "split_feature"), field(text, "threshold", float)
    decisions = field(text, "decision_type")
    # LightGBM reads a gap as 0 in a column that had none in training.
    gaps_go_left = np.where(decisions & _SAW_GAPS, decisions & _GAPS_GO_LEFT > 0, thresholds >= 0)
    groups = 3 * columns + np.where(decisions & CATEGORICAL, 2, gaps_go_left)
    bitsets = _Bitsets(text)
    tests: list[_Cuts | _Subsets] = []
    answers, count = np.zeros(len(columns), np.intp), 1
    for group in np.unique(groups).tolist():
        (column, kind), splits = divmod(group, 3), np.flatnonzero(groups == group)
        if kind == 2:
            tests.append(_Subsets(column, bitsets.outside(tree_of[splits], thresholds[splits].astype(int))))
            places = np.arange(len(splits))
        else:
            distinct, places = np.unique(thresholds[splits], return_inverse=True)
            tests.append(_Cuts.of(column, not kind, distinct))
        answers[splits] = count + places
        count += places.max() + 1
    return tests, answers


class _Bitsets:
    """The codes that each categorical split sends left, as LightGBM stores them: 32 to a word."""

    def __init__(self, text: str) -> None:
        counts, steps = field(text, "num_cat"), np.diff(field(text, "cat_boundaries"))
        self._first_of_tree = np.cumsum(counts) - counts
        self._lengths = steps[steps > 0]  # each tree's boundaries start again from 0
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._words = field(text, "cat_threshold").astype("<u4")

    def outside(self, trees: Integers, places_in_tree: Integers) -> NDArray[np.uint8]:
        chosen = self._first_of_tree[trees] + places_in_tree
        word = np.arange(self._lengths[chosen].max() + 1)
        words = self._words.take(self._starts[chosen, None] + word, mode="clip")
        words[word >= self._lengths[chosen, None]] = 0
        outside: NDArray[np.uint8] = np.invert(words).view(np.uint8)
        return outside
