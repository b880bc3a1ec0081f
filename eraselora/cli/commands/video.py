"""eraselora video"""

from argparse import Namespace

from eraselora import Eraser, erase_video
from eraselora.cli.commands import settings_of


def run(arguments: Namespace) -> None:
    eraser, options = (
        Eraser(**settings_of(arguments)),
        {"seed": arguments.seed, "invert_mask": arguments.invert_mask},
    )
    for role, model in erase_video(
        eraser, arguments.clip, arguments.mask, arguments.output, **options
    ).items():
        print(f"{role}: {model}")
