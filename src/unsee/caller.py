"""Word a remedy as its reader would type it: a flag for the command, an argument in Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_command: ContextVar[bool] = ContextVar("is_command", default=False)


@contextmanager
def as_command() -> Iterator[None]:
    """Inside the block, the caller is the command line."""
    token = _is_command.set(True)
    try:
        yield
    finally:
        _is_command.reset(token)


def phrase(*, command: str, python: str) -> str:
    """The wording for whoever called."""
    return command if _is_command.get() else python


def option(name: str, value: str | int | list[str] | None = None) -> str:
    """An argument and the flag of the same name, perhaps with a value.

    >>> option("header_line", 3), option("sheet")
    ('header_line=3', 'sheet=')
    >>> with as_command():
    ...     option("header_line", 3), option("names", ["a", "b"])
    ('--header-line 3', '--names a,b')
    """
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return phrase(command=flag, python=f"{name}=")
    typed = ",".join(value) if isinstance(value, list) else value
    return phrase(command=f"{flag} {typed}", python=f"{name}={value!r}")
