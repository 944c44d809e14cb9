"""The base of everything that a spec is made of."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Immutable, finite, and refusing members that it does not know."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )


def as_list(names: str | list[str] | None) -> list[str]:
    """Wherever a spec takes several names it also takes one."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else names
