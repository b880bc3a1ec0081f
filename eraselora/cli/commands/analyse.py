"""eraselora analyse"""

from argparse import Namespace

from eraselora import Eraser, Result, save_scene
from eraselora.cli.commands import check_marking, marked, open_photo, print_report, print_tags, settings_of
from eraselora.formats import files
from eraselora.formats.photos.captions import Audience
from eraselora.formats.photos.write import has_location


def run(arguments: Namespace) -> None:
    check_marking(arguments)
    files.check_output(arguments.output, filter(None, [arguments.image, arguments.mask]))
    eraser, photo = Eraser(**settings_of(arguments)), open_photo(arguments.image)
    scene = eraser.analyse_marked(photo, marked(eraser, photo, arguments.mask, arguments))
    if not arguments.gps:
        untouched = Result.unchanged(photo)
        scene.photo = untouched.as_photo(Audience.FRIENDS)
        scene.notes += [f"With --no-gps the scene holds a copy. {each}" for each in untouched.left_out("PNG")]
    save_scene(scene, arguments.output)
    print_tags(scene)
    if has_location(scene.photo):
        print("gps: kept in the scene; --no-gps drops it")
    print_report(scene)
