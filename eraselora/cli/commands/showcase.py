"""eraselora showcase"""

from argparse import Namespace

from eraselora.cli.commands import settings_of
from eraselora.eraser import Eraser
from eraselora.research.showing.showcase import load_showcase, make_showcase


def run(arguments: Namespace) -> None:
    make_showcase(Eraser(**settings_of(arguments)), arguments.output)
    for name, comparison in load_showcase(arguments.output).items():
        print(f"The {name}: {comparison.outcome}")
