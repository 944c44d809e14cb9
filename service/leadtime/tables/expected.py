"""What is known about a table before it is read, from the spec that will train on it or from a version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from leadtime.tables.cells.date_forms import names_a_time
from leadtime_models.data.names import name_key

if TYPE_CHECKING:
    from leadtime_models import Model
    from leadtime_models.spec import Spec

# An `id` keeps its spelling, and is a number only where that loses nothing. An `order` is a time or a step.
# A `share` is a boolean, or its mean over a step.
Role = Literal["number", "boolean", "share", "category", "time", "id", "order"]


@dataclass(frozen=True)
class Expected:
    roles: Mapping[str, Role] = field(default_factory=dict)  # by `name_key`
    conventions: Mapping[str, Any] = field(default_factory=dict)  # as `ReadTable.conventions` gave them
    positional: Sequence[str] | None = None  # the names of unnamed columns, where those are allowed
    ignore_others: bool = False  # a fault in a column with no role is then no reason to refuse the table
    used: frozenset[str] | None = None  # by `name_key`, where a spec lists its features
    seeks_time: bool = False  # the spec leaves the time column to be found
    takes_wide: bool = False  # the table may have a column a date

    def role(self, name: str) -> Role | None:
        named = self.roles.get(name) or self.roles.get(name_key(name))
        return named or ("number" if self.takes_wide and names_a_time(name) else None)

    def uses(self, name: str) -> bool:
        return self.role(name) is not None or (
            not self.ignore_others and (self.used is None or name_key(name) in self.used)
        )

    @property
    def is_from_first_release(self) -> bool:
        """A version keeps reading files as the release that trained it did."""
        return bool(self.conventions) and "encoding" not in self.conventions

    @property
    def encodings(self) -> tuple[str, ...]:
        """What a file that is not Unicode may be in, where the training file tells. One row is too few to."""
        trained = self.conventions.get("encoding") or "utf"
        return (
            ("cp1252", "iso8859-1") if self.is_from_first_release else () if "utf" in trained else (trained,)
        )

    def convention(self, name: str) -> Mapping[str, Any]:
        convention: Mapping[str, Any] = self.conventions.get("columns", {}).get(name_key(name), {})
        return convention


def expected_by_spec(spec: "Spec") -> Expected:
    roles: dict[str, Role] = dict.fromkeys(spec.targets, "number")
    roles |= dict.fromkeys([*spec.series_columns, *spec.categorical], "id")
    roles |= dict.fromkeys(spec.time_columns, "order")
    used = None if spec.features is None else frozenset(map(name_key, named_columns(spec.model_dump())))
    return Expected(
        _with_keys(roles), used=used, seeks_time=spec.time is None, takes_wide=spec.horizon is not None
    )


def named_columns(members: Any) -> list[str]:
    """Every text among a spec's members, so that no member that names a column is overlooked."""
    found = []
    for member in members.values() if isinstance(members, dict) else members:
        if isinstance(member, dict | list | tuple):
            found += named_columns([*member, *member.values()] if isinstance(member, dict) else member)
        elif isinstance(member, str):
            found.append(member)
    return found


def expected_by_model(model: "Model", numbers: Sequence[str] = ("steps",)) -> Expected:
    """`numbers` are further columns of a series model's tables: by default, that of `lead_times`."""
    types, spec = model.column_types, model.spec
    roles: dict[str, Role] = {name: "id" if kind == "category" else kind for name, kind in types.items()}
    roles |= {name: "order" for name in spec.time_columns if types.get(name) == "number"}
    roles |= dict.fromkeys(spec.series_columns, "id")
    if spec.aggregate is not None:
        roles |= {name: "share" for name in spec.known_future if roles.get(name) == "boolean"}
    if spec.horizon is not None:
        for name in numbers:
            roles.setdefault(name, "number")
    positional = [feature.name for feature in model.features] if spec.horizon is None else None
    return Expected(
        _with_keys(roles), model.reading, positional, ignore_others=True, takes_wide=positional is None
    )


def _with_keys(roles: dict[str, Role]) -> dict[str, Role]:
    return {name_key(name): role for name, role in roles.items()} | roles
