"""The terminal, or the files that stand in for it."""

import io
import os
import sys


def complain(problem: object) -> None:
    print("eraselora:", *str(problem).splitlines(), file=sys.stderr)


def escape_what_cannot_be_printed() -> None:
    """Redirected output may have a legacy encoding, as on Windows, that lacks a file name's letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def quieten_libraries() -> None:
    """Standard error is for our own messages, and for progress bars when someone is watching."""
    for library in ("TRANSFORMERS", "DIFFUSERS", "HF_HUB"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
