"""Delimited text as people save it, the types of its columns, and its form as a matrix."""

from unsee.tables.columns import Categories, Column, Kind, Numbers, as_label, read_column
from unsee.tables.encoder import MAX_CATEGORIES, TableEncoder
from unsee.tables.reader import read_table
from unsee.tables.screening import why_no_feature
from unsee.tables.table import Table
from unsee.tables.writer import check_output, write_table

__all__ = [
    "MAX_CATEGORIES",
    "Categories",
    "Column",
    "Kind",
    "Numbers",
    "Table",
    "TableEncoder",
    "as_label",
    "check_output",
    "read_column",
    "read_table",
    "why_no_feature",
    "write_table",
]
