"""Counts and lists for messages."""

from unsee.wording import counted, listed

__all__ = ["counted", "listed"]
