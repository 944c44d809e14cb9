"""The bodies of the Open Inference Protocol v2."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64",
    "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]  # fmt: skip
Size = Annotated[int, Field(strict=True, ge=0, lt=2**63)]


class InputParameters(BaseModel):
    binary_data_size: Size | None = Field(None, description="In place of `data`: bytes after the JSON.")


class RequestInput(BaseModel):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: Any = Field(None, description="The elements in row-major order, flat or as a list of rows.")


class OutputParameters(BaseModel):
    binary_data: bool | None = None
    # Triton's extensions, which would change the reply, and so are refused rather than ignored.
    classification: Literal[0] = 0
    shared_memory_region: None = None


class RequestOutput(BaseModel):
    name: str = Field(description="`predictions` or a target, alone or with a quantile: `units_q0.9`.")
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[RequestInput] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestOutput] | None = Field(None, fail_fast=True)


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ResponseOutput(TensorMetadata):
    parameters: dict[str, int] | None = None
    data: list[float] | None = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str] | None = Field(None, description="`warnings`, if any, as JSON text.")
    outputs: list[ResponseOutput]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(BaseModel):
    name: str
    ready: bool


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    live: bool


class ServerReady(ServerLive):
    ready: bool


class InferenceError(BaseModel):
    error: str
