"""Tell the answers to "tick all that apply", such as `1,2`, from numbers with a decimal comma."""

from dataclasses import dataclass, field

import polars as pl

from unsee.tables.spelling import MISSING_WORDS, tidy

_LIST = r"^[1-9]?[0-9](?:, ?[1-9]?[0-9])*$"
_NO_LIST = r"[0-9]\.[0-9]|[0-9]{3}"
_MAX_CELLS = 5000


@dataclass
class CodeLists:
    """A column's different cells, or None once it shows that they are no lists of codes."""

    cells: set[str] | None = field(default_factory=set)

    @classmethod
    def of(cls, cells: pl.Series) -> "CodeLists":
        lists = cls()
        lists.add(cells)
        return lists

    def add(self, cells: pl.Series) -> None:
        if self.cells is None or len(self.cells) > _MAX_CELLS:
            return
        top = cells.head(_MAX_CELLS)
        if top.str.contains(_NO_LIST).sum() > len(top) / 2:  # Most columns of numbers end here.
            self.cells = None
            return
        distinct = tidy(cells.unique()).drop_nulls()
        distinct = distinct.filter(~distinct.str.to_lowercase().is_in(MISSING_WORDS))
        is_list = distinct.str.contains(_LIST)
        # Survey tools mark a refusal with a word, or with a whole number such as -99.
        if distinct.filter(~is_list).str.contains(r"[0-9][.,][0-9]").any():
            self.cells = None
        else:
            self.cells.update(distinct.filter(is_list))

    def are_evident(self, decimal: str | None) -> bool:
        """Whether the cells are lists, in a file whose other numbers have that decimal mark."""
        cells = [list(map(int, cell.split(","))) for cell in self.cells or ()]
        lists = [codes for codes in cells if len(codes) > 1]
        if not lists or any(len(set(codes)) < len(codes) for codes in lists):
            return False
        if sum(len(codes) > 2 for codes in lists) > 1:
            return True
        # A code that is ticked second is also ticked first or alone, unlike the 7 of 1,7.
        later = {code for codes in lists for code in codes[1:]}
        is_closed = len(later & {codes[0] for codes in cells}) > len(later) / 2
        if not is_closed or any(len(codes) > 2 for codes in lists):
            return is_closed
        are_halves = later <= {0, 5}
        ascend = all(codes == sorted(codes) for codes in lists)
        if decimal == ".":
            return not are_halves and (ascend or 0 not in later)
        return ascend and not are_halves and (decimal is None or len(lists) > 1)
