"""What is known about a table before it is read, from the spec that will train on it or from a version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from leadtime_models import Model
    from leadtime_models.spec import Spec

# An `id` keeps its spelling, and is a number only where that loses nothing. An `order` is a time or a step.
Role = Literal["number", "boolean", "category", "time", "id", "order"]


@dataclass(frozen=True)
class Expected:
    roles: Mapping[str, Role] = field(default_factory=dict)  # by `name_key`
    habits: Mapping[str, Any] = field(default_factory=dict)  # as `ReadTable.habits` gave them
    positional: Sequence[str] | None = None  # the names of unnamed columns, where those are allowed
    ignore_others: bool = False  # a fault in a column with no role is then no reason to refuse the table

    def role(self, name: str) -> Role | None:
        return self.roles.get(name) or self.roles.get(name_key(name))

    def habit(self, name: str) -> Mapping[str, Any]:
        habit: Mapping[str, Any] = self.habits.get("columns", {}).get(name_key(name), {})
        return habit


def name_key(name: str) -> str:
    return name.strip().casefold()


def expected_by_spec(spec: "Spec") -> Expected:
    roles: dict[str, Role] = dict.fromkeys(spec.targets, "number")
    roles |= dict.fromkeys([*spec.series_columns, *spec.categorical], "id")
    roles |= dict.fromkeys(spec.time_columns, "order")
    return Expected(_with_keys(roles))


def expected_by_model(model: "Model") -> Expected:
    types, spec = model.column_types, model.spec
    roles: dict[str, Role] = {name: "id" if kind == "category" else kind for name, kind in types.items()}
    roles |= {name: "order" for name in spec.time_columns if types.get(name) == "number"}
    roles |= dict.fromkeys(spec.series_columns, "id")
    positional = [feature.name for feature in model.features] if spec.horizon is None else None
    return Expected(_with_keys(roles), model.reading, positional, ignore_others=True)


def _with_keys(roles: dict[str, Role]) -> dict[str, Role]:
    return {name_key(name): role for name, role in roles.items()} | roles
