"""eraselora erase"""

from argparse import Namespace
from pathlib import Path

import numpy as np

from eraselora import EraseError, Eraser, Scene, load_adapter, load_scene
from eraselora.cli.commands import follow, print_report, print_tags, settings_of, typed_tags
from eraselora.cli.commands.folders import erase_folder
from eraselora.formats import files
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.formats.photos.write import format_of
from eraselora.values.settings import MAX_SEED, check_number


def run(arguments: Namespace) -> None:
    if not arguments.scene and not arguments.mask:
        raise EraseError("Name a photo and its mask, or a --scene.")
    check_number("seed", arguments.seed, 0, MAX_SEED)
    if arguments.image and arguments.image.is_dir():
        return erase_folder(arguments)
    if arguments.image and arguments.output.is_dir():
        arguments.output /= arguments.image.name
    inputs = [path for path in (arguments.image, arguments.mask, arguments.scene, arguments.adapter) if path]
    files.check_output(arguments.output, inputs)
    format_of(arguments.output)
    adapter = load_adapter(arguments.adapter) if arguments.adapter else None
    if arguments.save_adapter:
        _check_adapter_output(arguments, inputs)

    if arguments.scene:
        scene, eraser = _saved_scene(arguments), Eraser(**settings_of(arguments))
    else:
        photo = read_photo(arguments.image)
        mask = read_mask(arguments.mask, photo.rgb, invert=arguments.invert_mask)
        eraser = Eraser(**settings_of(arguments))
        eraser.load()
        scene = eraser.analyse_marked(photo, mask)
    if arguments.background:
        scene.background = typed_tags(arguments.background)
    print_tags(scene)
    result = follow(eraser.stream(scene, arguments.seed, adapter=adapter, previews=False))
    result.save(arguments.output)
    if arguments.save_adapter and result.adapter:
        result.adapter.save(arguments.save_adapter)
    elif arguments.save_adapter:
        print(f"note: No adapter was kept, so {arguments.save_adapter} was not written.")
    print_report(result)


def _check_adapter_output(arguments: Namespace, inputs: list[Path]) -> None:
    files.check_output(arguments.save_adapter, inputs)
    if arguments.save_adapter.resolve() == arguments.output.resolve():
        raise EraseError("The adapter and the photo cannot share one file; give --save-adapter another name.")
    eraser = Eraser(**settings_of(arguments))
    if arguments.adapter or not eraser.engine().trains(eraser.recipe):
        raise EraseError("This run trains no adapter; drop --save-adapter, or add --adapt-layout.")


def _saved_scene(arguments: Namespace) -> Scene:
    scene = load_scene(arguments.scene)
    other_photo = arguments.image and not np.array_equal(read_photo(arguments.image).rgb, scene.photo.rgb)
    if other_photo or (
        arguments.mask
        and (read_mask(arguments.mask, scene.photo.rgb, invert=arguments.invert_mask) != scene.mask).any()
    ):
        raise EraseError(f"{arguments.scene} was made from another photo or mask; analyse these again.")
    return scene
