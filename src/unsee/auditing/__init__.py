"""How well a label can be read from data, measured on rows that the reader has not seen."""

from unsee.auditing.readings import Reading, probe_map, probe_table, probe_transformer
from unsee.auditing.scoring import CHANCE, MIN_CLASS_ROWS

__all__ = ["CHANCE", "MIN_CLASS_ROWS", "Reading", "probe_map", "probe_table", "probe_transformer"]
