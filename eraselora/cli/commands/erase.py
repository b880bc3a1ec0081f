"""eraselora erase"""

import time
from argparse import Namespace
from pathlib import Path

import numpy as np

from eraselora import EraseError, Eraser, Scene, load_adapter, load_scene
from eraselora.cli.commands import check_marking, marked, print_report, print_tags, settings_of
from eraselora.cli.commands.folders import erase_folder
from eraselora.cli.commands.photo import erase_scene
from eraselora.formats import files
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import read_photo
from eraselora.formats.photos.write import format_of
from eraselora.values.settings import MAX_SEED, check_number


def run(arguments: Namespace) -> None:
    if not (arguments.scene or (arguments.image and (arguments.mask or arguments.remove))):
        raise EraseError("Name a photo and its mask, a photo and --remove NAME, or a --scene.")
    if arguments.scene and arguments.remove:
        raise EraseError("A scene has its own mask; drop --remove or --scene.")
    if not arguments.scene:
        check_marking(arguments)
    check_number("seed", arguments.seed or 0, 0, MAX_SEED)
    if arguments.image and arguments.image.is_dir():
        return erase_folder(arguments)
    if arguments.image and arguments.output.is_dir():
        arguments.output /= arguments.image.name
    _check_outputs(arguments)
    adapter = load_adapter(arguments.adapter) if arguments.adapter else None

    if arguments.scene:
        scene, eraser, started = (
            _saved_scene(arguments),
            Eraser(**settings_of(arguments)),
            time.perf_counter(),
        )
    else:
        photo, eraser = read_photo(arguments.image), Eraser(**settings_of(arguments))
        mask = marked(eraser, photo, arguments.mask, arguments)
        eraser.load()
        started = time.perf_counter()
        scene = eraser.analyse_marked(photo, mask)
    erased = erase_scene(eraser, scene, arguments.output, arguments, started, adapter)
    if arguments.save_adapter and erased.result.adapter:
        erased.result.adapter.save(arguments.save_adapter)
    elif arguments.save_adapter:
        erased.result.notes.append(f"No adapter was kept, so {arguments.save_adapter} was not written.")
    if arguments.json:
        return print(erased.as_json())
    print_tags(scene)
    print(*erased.summary, sep="\n")
    print_report(erased.result)


def _check_outputs(arguments: Namespace) -> None:
    inputs = [path for path in (arguments.image, arguments.mask, arguments.scene, arguments.adapter) if path]
    outputs: list[Path] = [
        path for path in (arguments.output, arguments.save_adapter, arguments.evidence) if path
    ]
    for path in outputs:
        files.check_output(path, inputs)
    format_of(arguments.output)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise EraseError(
            "The photo, the adapter and the evidence cannot share one file; give each its own name."
        )
    if arguments.save_adapter:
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
