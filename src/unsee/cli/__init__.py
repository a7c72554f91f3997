"""The `unsee` command. Each command imports the heavy libraries only once it runs."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from unsee.cli import apply, audit, demo, project, repair, separable
from unsee.cli.map import map_file
from unsee.cli.terminal import plain_warnings, print_note
from unsee.errors import ImpossibleError, InputError
from unsee.messages import as_command

_BAD_INPUT = 2
_IMPOSSIBLE = 3
# As shells report a process that a signal ended: 128 + SIGINT, and 128 + SIGPIPE.
_INTERRUPTED = 130
_BROKEN_PIPE = 141
_QUOTING = " Put a name with spaces in quotes, and repeat an option for each column."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        with as_command(), plain_warnings():
            status = _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        stray = isinstance(error, UnusedCliTokensError)
        print_note(f"Error: {error}{_QUOTING * stray} Add --help to see the options.")
        return _BAD_INPUT
    except (InputError, ImpossibleError) as error:
        for line in (*getattr(error, "__notes__", ()), f"Error: {error}"):
            print_note(line)
        return _IMPOSSIBLE if isinstance(error, ImpossibleError) else _BAD_INPUT
    except MemoryError:
        print_note("Error: Out of memory. Use fewer rows, or --ignore columns of many categories.")
        return _BAD_INPUT
    except KeyboardInterrupt:
        print_note("Interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return status or 0


def _app() -> App:
    app = App(
        name="unsee",
        help="Hide one attribute of a data set, keep the rest, and see how well it worked.",
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    app.command(demo.demo)
    app.command(repair.repair)
    app.command(map_file, name="map")
    app.command(project.project)
    app.command(apply.apply)
    app.command(audit.audit)
    app.command(separable.separable)
    return app
