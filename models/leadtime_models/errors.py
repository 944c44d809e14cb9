"""What can go wrong, sorted by who can mend it."""

from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """The caller's spec or table is wrong. The message names the cause and the mend."""

    def __init__(self, message: str, loc: Sequence[str | int] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.loc = tuple(loc)


class TrainingError(RuntimeError):
    """Training ran but gave no usable model."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class CheckpointError(ValueError):
    """The bytes are not a checkpoint that this release can load."""


def check_quantiles(levels: Iterable[float]) -> None:
    if wrong := [level for level in levels if not 0 < level < 1]:
        raise InputError(
            f"Quantiles must lie strictly between 0 and 1, unlike {listing(wrong)}.", ("quantiles",)
        )


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quoted names for a message, cut short when there are many."""
    names = list(names)
    shown = ", ".join(repr(name[:80] if isinstance(name, str) else name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
