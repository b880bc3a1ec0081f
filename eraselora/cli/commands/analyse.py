"""eraselora analyse"""

from argparse import Namespace

from eraselora import Eraser, save_scene
from eraselora.cli.commands import print_report, print_tags, settings_of
from eraselora.formats import files


def run(arguments: Namespace) -> None:
    files.check_output(arguments.output, [arguments.image, arguments.mask])
    scene = Eraser(**settings_of(arguments)).analyse(
        arguments.image, arguments.mask, invert_mask=arguments.invert_mask
    )
    save_scene(scene, arguments.output)
    print_tags(scene)
    print_report(scene)
