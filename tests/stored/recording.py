"""One zip file a case: a checkpoint, the calls that were made on it with their rows, and its replies.

The file holds all that a replay needs, so cases.py can change without touching an earlier release.
"""

import io
import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

# Of the largest value in a column. It leaves room for another CPU's order of float32 sums.
TOLERANCE = 2e-5
POINT_METRICS = ("rmse", "mae", "bias")


@dataclass
class Recording:
    checkpoint: bytes
    calls: dict  # by name: (method, arguments)
    replies: dict  # by the call's name: columns by name

    def write(self, path):
        files, calls = {"checkpoint.safetensors": self.checkpoint}, {}
        for name, (method, arguments) in self.calls.items():
            tables = {
                key: f"{name}.{key}.parquet" for key in arguments if isinstance(arguments[key], pa.Table)
            }
            files |= {file: _parquet(arguments[key]) for key, file in tables.items()}
            plain = {key: value for key, value in arguments.items() if key not in tables}
            calls[name] = {"method": method, "arguments": plain, "tables": tables}
        files |= {"calls.json": json.dumps(calls), "replies.json": json.dumps(self.replies)}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)

    @classmethod
    def read(cls, path):
        with zipfile.ZipFile(path) as archive:
            calls = {}
            for name, call in json.loads(archive.read("calls.json")).items():
                tables = {key: _table(archive.read(file)) for key, file in call["tables"].items()}
                calls[name] = call["method"], call["arguments"] | tables
            return cls(
                archive.read("checkpoint.safetensors"), calls, json.loads(archive.read("replies.json"))
            )

    def differences(self, model):
        """A line for each column that the model answers otherwise than was recorded."""
        found = []
        for name, call in self.calls.items():
            reply = reply_of(model, *call)
            for column, recorded in self.replies[name].items():
                # An explanation's parts are differences, so their rounding is that of the whole.
                whole = self.replies[name].get(column.rpartition(":")[0], recorded)
                if difference := _difference(recorded, reply.get(column), whole):
                    found.append(f"{name}, {column}: {difference}")
        return found


def reply_of(model, method, arguments):
    """The numbers and labels of a reply. Verdicts, baselines and warnings are free to improve."""
    # The rows go by position, as the docs send them.
    rows = [arguments["rows"]] if "rows" in arguments else []
    result = getattr(model, method)(*rows, **{key: arguments[key] for key in arguments if key != "rows"})
    if method == "forecast":
        return _columns(result.table) | ({} if result.totals is None else _columns(result.totals, "total "))
    if method == "predict":
        levels = {"values": result.values} | {f"q{level}": each for level, each in result.quantiles.items()}
        return {
            f"{target} {name}": _cells(values[:, place].tolist())
            for name, values in levels.items()
            for place, target in enumerate(model.targets)
        }
    reply = {f"drift of {each.feature}": [*_cells([each.score]), str(each.drifted)] for each in result.drift}
    metrics = [result.metrics.get(name) for name in POINT_METRICS]
    return reply | ({"point metrics": _cells(metrics)} if any(metrics) else {})


def _columns(table, prefix=""):
    return {prefix + name: _cells(table[name].to_pylist()) for name in table.column_names}


def _cells(values):
    return [float(f"{value:.8g}") if isinstance(value, float) else str(value) for value in values]


def _difference(recorded, answered, whole):
    if answered is None or len(answered) != len(recorded):
        return f"{len(recorded)} cells were recorded, and {len(answered or [])} came"
    allowed = TOLERANCE * max((abs(cell) for cell in whole if isinstance(cell, float)), default=0) + 1e-12
    for row, (old, new) in enumerate(zip(recorded, answered, strict=True)):
        numbers = isinstance(old, float) and isinstance(new, float)
        if not (np.abs(old - new) <= allowed if numbers else old == new):
            return f"row {row} was {old}, and is {new}"
    return None


def _parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table.replace_schema_metadata(), buffer, compression="none", write_statistics=False)
    return buffer.getvalue()


def _table(content):
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
