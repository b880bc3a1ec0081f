"""The command line. `arguments` reads it, and `commands` has one module for each command."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from eraselora.cli.arguments import build_parser
from eraselora.cli.console import complain, escape_what_cannot_be_printed, quieten_libraries
from eraselora.values.errors import EraseError

# What a command imports from the `research` extra.
_RESEARCH = {
    "evaluate": ("lpips", "psutil", "pycocotools"),
    "sweep": ("lpips", "psutil", "pycocotools"),
    "bench_speed": ("patchmatch", "psutil", "pycocotools"),
}


def main(argv: Sequence[str] | None = None) -> int:
    escape_what_cannot_be_printed()
    try:
        arguments = build_parser().parse_args(argv)
        if missing := [name for name in _RESEARCH.get(arguments.command, ()) if not find_spec(name)]:
            remedy = "in the project's folder, run pip install '.[research]'"
            raise EraseError(f"This command needs {', '.join(missing)}; {remedy}.")
        quieten_libraries()
        import_module(f"eraselora.cli.commands.{arguments.command}").run(arguments)
    except EraseError as error:
        complain(error)
        return 2
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        return 141
    except KeyboardInterrupt:
        complain("Stopped. What was finished is kept, and a run on a folder goes on from there.")
        return 130
    return 0
