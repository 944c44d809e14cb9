from leadtime.tables.formats.arrow import ARROW
from leadtime.tables.formats.delimited import CSV, TSV
from leadtime.tables.formats.parquet import PARQUET
from leadtime.tables.formats.xlsx import XLSX

FORMATS = [CSV, TSV, PARQUET, ARROW, XLSX]
