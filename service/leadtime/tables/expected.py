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
    roles: dict[str, Role] = {}
    members: dict[Role, list[Any]] = {"id": [spec.series, spec.categorical], "order": [spec.time]}
    for role, values in members.items():
        roles |= {name: role for value in values for name in _names(value)}
    return Expected(_with_keys(roles))


def expected_by_model(model: "Model") -> Expected:
    roles: dict[str, Role] = {name: _role(kind) for name, kind in model.column_types.items()}
    roles |= {name: "order" for name in _names(model.spec.time) if roles.get(name) == "number"}
    roles |= dict.fromkeys(_names(model.spec.series), "id")
    features = [feature.name for feature in model.features]
    positional = features if model.spec.horizon is None else None
    return Expected(_with_keys(roles), model.reading, positional, ignore_others=True)


def _role(column_type: str) -> Role:
    roles: dict[str, Role] = {"number": "number", "boolean": "boolean", "time": "time", "category": "id"}
    return roles[column_type]


def _names(member: str | Sequence[str] | None) -> Sequence[str]:
    return [member] if isinstance(member, str) else member or []


def _with_keys(roles: dict[str, Role]) -> dict[str, Role]:
    return {name_key(name): role for name, role in roles.items()} | roles
