"""Parquet, a few pages at a time, however large its row groups are."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from unsee.errors import InputError
from unsee.tables import limits
from unsee.tables.formats.frames import typed_batch
from unsee.tables.output import Blocks
from unsee.tables.source import Source, damaged
from unsee.tables.table import Batch, Hints, Table

_BUFFER_BYTES = 2**16


def read(source: Source, hints: Hints) -> Table:
    with _opened(source) as file:
        about = file.metadata
        limits.check_width(about.num_columns, source.name)
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        n_cells = sum(group.num_rows for group in groups) * about.num_columns
        n_bytes = max(n_cells, sum(group.total_byte_size for group in groups))
        limits.check_unpacked(n_bytes, source.size, source.name)
        stored = file.schema_arrow.names
        first = next(_batches(file, source, 1, None), Batch({}))
        row_bytes = max(8 * len(first.cells), n_bytes // max(1, about.num_rows))
    n_rows = limits.batch_rows(row_bytes // 8)

    def read_batches(needed: Collection[str] | None) -> Iterator[Batch]:
        is_plain = needed is not None and stored == list(first.cells)
        columns = [name for name in stored if name in (needed or ())] if is_plain else None
        with _opened(source) as file:
            for batch in _batches(file, source, n_rows, columns or None):
                if list(batch.cells) != (columns or list(first.cells)):
                    raise InputError(
                        f"{source.name} has a column with lists of numbers that differ in length. "
                        "Make them equally long, or drop the column."
                    )
                yield batch

    return Table(source.name, read_batches, decimal=hints.decimal or ".")


def _batches(
    file: pq.ParquetFile, source: Source, n_rows: int, columns: list[str] | None
) -> Iterator[Batch]:
    for rows in file.iter_batches(n_rows, columns=columns, use_threads=False):
        rows.validate(full=True)
        series = map(pl.Series, rows.columns)
        yield typed_batch(zip(rows.schema.names, series, strict=True), source.name)


@contextmanager
def _opened(source: Source) -> Iterator[pq.ParquetFile]:
    with source.open() as stream:
        try:
            yield pq.ParquetFile(
                stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
        except InputError:
            raise
        except (
            pa.ArrowException,
            OSError,
            ValueError,
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
        ):
            raise damaged(source, "Parquet") from None


def write(stream: IO[bytes], blocks: Blocks) -> None:
    """A row group for each block. Floats rarely repeat, so they get no dictionary."""
    tables = (block.to_frame().to_arrow() for block in blocks)
    first = next(tables)
    texts = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    writer = pq.ParquetWriter(stream, first.schema, use_dictionary=texts, write_page_checksum=True)
    try:
        for table in chain([first], tables):
            writer.write_table(table)
    except BaseException:
        # Left open, the writer would try again when it is collected, and complain.
        writer.is_open = False
        with suppress(OSError, pa.ArrowException):
            writer.writer.close()
        raise
    writer.close()
