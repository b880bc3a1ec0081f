"""eraselora detect"""

import json
from argparse import Namespace

from eraselora import Eraser
from eraselora.cli.commands import open_photo, settings_of


def run(arguments: Namespace) -> None:
    photo = open_photo(arguments.image)
    found = Eraser(**settings_of(arguments)).detect(photo)
    if arguments.json:
        return print(json.dumps([each._asdict() for each in found]))
    for each in found:
        print(f"{each.name}: --box {','.join(map(str, each.box))} ({each.area:,} px)")
    if not found:
        print("No object was found.")
