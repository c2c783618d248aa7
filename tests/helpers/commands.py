"""Runs the `decal` command in the test's own process, which saves importing everything again."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from decal.commands.main import main


def decal(*arguments):
    """Return the exit status, and all that was printed."""
    printed, status = io.StringIO(), 0
    argv = patch.object(sys, "argv", ["decal", *map(str, arguments)])
    with argv, redirect_stdout(printed), redirect_stderr(printed):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    return status, printed.getvalue()
