"""A penalty of one's own."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import Feature
from leadtime_models.learners.penalties.base import BasePenalty, Prepared, Setting
from leadtime_models.learners.plugins import PluginName, PluginOptions, load_plugin


class PluginPenalty(BasePenalty):
    """A penalty from an installed package, by its entry point in the group `leadtime.penalties`."""

    kind: Literal["plugin"] = "plugin"
    name: PluginName
    options: PluginOptions

    @cached_property
    def _own(self) -> BasePenalty:
        options = self.options | {"strength": self.strength}
        return load_plugin(BasePenalty, "leadtime.penalties", self.name, options, "penalties")

    @property
    def by_time(self) -> bool:  # type: ignore[override]
        return self._own.by_time

    @property
    def pairs_times(self) -> bool:  # type: ignore[override]
        return self._own.pairs_times

    @property
    def columns(self) -> list[str]:
        return self._own.columns

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        self._own.check(spec, features)

    def prepare(self, setting: Setting) -> Prepared:
        return self._own.prepare(setting)
