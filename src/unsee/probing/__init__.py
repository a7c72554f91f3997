"""How well a label can be read from data, measured on rows that the reader has not seen."""
