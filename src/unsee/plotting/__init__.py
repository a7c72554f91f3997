"""A map as a figure, and the colours that it shares with the report."""
