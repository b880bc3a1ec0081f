"""eraselora video"""

from argparse import Namespace

from eraselora import Eraser, erase_video
from eraselora.cli.commands import check_marking, settings_of


def run(arguments: Namespace) -> None:
    check_marking(arguments)
    options = {name: getattr(arguments, name) for name in ("seed", "invert_mask")}
    options["remove"] = ", ".join(arguments.remove) or None
    eraser = Eraser(**settings_of(arguments))
    for role, model in erase_video(
        eraser, arguments.clip, arguments.mask, arguments.output, **options
    ).items():
        print(f"{role}: {model}")
