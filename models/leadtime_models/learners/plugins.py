"""Losses and penalties from packages that the operator installed. A spec names one, and holds no code."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from leadtime_models.errors import InputError, listing
from leadtime_models.options import Options

Base = TypeVar("Base", bound=Options)

PluginName = Annotated[str, Field(max_length=200, description="As the package's entry point gives it.")]
PluginOptions = Annotated[
    dict[str, Any], Field(default_factory=dict, description="The members of the package's class.")
]


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=group)}


def load_plugin(base: type[Base], group: str, name: str, options: dict[str, Any], member: str) -> Base:
    """`member` is where it stands in `training`."""
    installed, loc = _installed(group), ("training", member)
    if name not in installed:
        raise InputError(
            f"No installed package gives {name!r} in the entry point group {group} (there: "
            f"{listing(installed) or 'nothing'}). Install it for every Leadtime process, and restart.",
            loc,
        )
    try:
        found = installed[name].load()
    except Exception as error:  # whatever importing somebody's module raises
        raise InputError(f"The plug-in {name!r} cannot be imported: {error!r}.", loc) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"The plug-in {name!r} must be a subclass of leadtime_models.{base.__name__}.", loc)
    try:
        return found.model_validate({"kind": name} | options)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        option = ".".join(map(str, first["loc"]))
        raise InputError(f"Option {option!r} of the plug-in {name!r}: {first['msg']}.", loc) from None
