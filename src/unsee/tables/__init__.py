"""Files as people save them, the kinds of their columns, and their form as a matrix."""

from unsee.tables.columns import Categories, Column, Numbers, survey
from unsee.tables.encoding import MAX_CATEGORIES, Encoding, Scaling
from unsee.tables.formats.typed import categorical_columns, frame_table, numbered
from unsee.tables.frame import read_table
from unsee.tables.joining import join_labels
from unsee.tables.kinds import Kind, forced_kinds
from unsee.tables.labelling import LabelColumn
from unsee.tables.output import Block
from unsee.tables.reader import open_table
from unsee.tables.recipe import Recipe
from unsee.tables.screening import choose_features, why_no_feature
from unsee.tables.table import ROW, WORD, CellChunk, NoHeaderError, ReadOptions, Table
from unsee.tables.writer import check_output, check_writable, replacing, write_blocks

__all__ = [
    "MAX_CATEGORIES",
    "ROW",
    "WORD",
    "Block",
    "Categories",
    "CellChunk",
    "Column",
    "Encoding",
    "Kind",
    "LabelColumn",
    "NoHeaderError",
    "Numbers",
    "ReadOptions",
    "Recipe",
    "Scaling",
    "Table",
    "categorical_columns",
    "check_output",
    "check_writable",
    "choose_features",
    "forced_kinds",
    "frame_table",
    "join_labels",
    "numbered",
    "open_table",
    "read_table",
    "replacing",
    "survey",
    "why_no_feature",
    "write_blocks",
]
