"""Warnings that travel with a dataset, a version or a reply."""

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

MOST_SERIES_LISTED = 1000


def _is_absent(value: object) -> bool:
    return value is None


class Notice(BaseModel):
    """A warning: a stable code for programs and a sentence for people."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str
    series: list[list[str | bool | int | float]] | None = Field(
        default=None,
        exclude_if=_is_absent,
        description=f"The ids of the series that it is about, up to {MOST_SERIES_LISTED:,}.",
    )
    count: int | None = Field(default=None, exclude_if=_is_absent, description="How many series it is about.")
    # What `merged_warnings` needs. No reply shows them, but `dict(notice)` has them.
    sentence: SkipJsonSchema[str | None] = Field(default=None, exclude=True)  # with `{}` for the series
    column: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    steps: SkipJsonSchema[int | None] = Field(default=None, exclude=True)  # for `{steps}` in the sentence

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Notice) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.code, self.message))
