"""The kinds that exist only for series."""

from __future__ import annotations

from typing import ClassVar, Literal

from pydantic import Field

from leadtime_models.estimators.protocol import Kind


class Lstm(Kind):
    """A long short-term memory network over each window's recent steps. It needs a `horizon`."""

    for_tables: ClassVar[bool] = False

    kind: Literal["lstm"] = "lstm"
    width: int = Field(32, ge=1, le=1024, description="The size of its state.")
    layers: int = Field(1, ge=1, le=8)
    dropout_p: float = Field(0.2, ge=0, le=0.5)


class Cnn(Kind):
    """Causal, dilated convolutions over each window's recent steps. It needs a `horizon`."""

    for_tables: ClassVar[bool] = False

    kind: Literal["cnn"] = "cnn"
    width: int = Field(32, ge=1, le=1024, description="Channels in each layer.")
    kernel_size: int = Field(3, ge=2, le=16, description="Each layer's dilation is this times the last's.")
    dropout_p: float = Field(0.2, ge=0, le=0.5)
