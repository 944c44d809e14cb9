"""A table of answers, to a file or to standard output."""

from pathlib import Path

import click
import orjson
import pandas as pd
import pyarrow as pa

from leadtime.cli import show
from leadtime.cli.explained import show_explained
from leadtime.client.frames import media_type_of
from leadtime.tables.formats import FORMATS
from leadtime.tables.replies import named_table


def emit(frame: pd.DataFrame, output: Path | None, as_json: bool, explained: bool = False) -> None:
    """Files are written as the service writes them, so a CSV file is safe to open in a spreadsheet."""
    table = _with_plain_dates(frame)
    if output:
        media_type = media_type_of(output)
        write = next(each.write for each in FORMATS if media_type in each.media_types and each.write)
        output.write_bytes(write(table))
        show.saved(output, frame.attrs.get("version"))
    if as_json:
        click.echo(orjson.dumps({**frame.attrs, **named_table(table)}))
    elif not output:
        shown = named_table(table.slice(0, show.SHOWN_ROWS))
        show.first_rows(
            shown["columns"], shown["data"], len(frame), show_explained if explained else show.table
        )


def _with_plain_dates(frame: pd.DataFrame) -> pa.Table:
    """pyarrow gives pandas a date as a midnight in milliseconds; the service's times are in microseconds."""
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    dated = [f.with_type(pa.date32()) if f.type == pa.timestamp("ms") else f for f in table.schema]
    return table.cast(pa.schema(dated))
