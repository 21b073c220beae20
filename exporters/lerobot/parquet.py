"""Parquet files at any path. Given the path itself, pyarrow refuses a name that is not UTF-8."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from worldsim.exporters.reading import reading


def write_parquet(path: Path, tables: Iterable[Any]) -> None:
    """Each table becomes a row group."""
    tables = iter(tables)
    first = next(tables)
    with pa.OSFile(os.fsencode(path), "wb") as file, pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


@contextmanager
def open_parquet(path: Path, **options: object) -> Iterator[Any]:
    with reading(path), pa.OSFile(os.fsencode(path)) as file:
        yield pq.ParquetFile(file, **options)
