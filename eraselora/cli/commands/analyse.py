"""eraselora analyse"""

from argparse import Namespace

from eraselora import Eraser, save_scene
from eraselora.cli.commands import check_marking, marked, print_report, print_tags, settings_of
from eraselora.formats import files
from eraselora.formats.photos.read import read_photo


def run(arguments: Namespace) -> None:
    check_marking(arguments)
    files.check_output(arguments.output, filter(None, [arguments.image, arguments.mask]))
    eraser, photo = Eraser(**settings_of(arguments)), read_photo(arguments.image)
    scene = eraser.analyse_marked(photo, marked(eraser, photo, arguments.mask, arguments))
    save_scene(scene, arguments.output)
    print_tags(scene)
    print_report(scene)
