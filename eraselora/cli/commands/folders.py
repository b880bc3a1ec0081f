"""eraselora erase, on a folder of photos and a folder of masks."""

from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from eraselora import EraseError, Eraser
from eraselora.cli.commands import launched, settings_of, typed_tags
from eraselora.cli.console import complain
from eraselora.formats import files
from eraselora.formats.photos.masks import read_mask
from eraselora.formats.photos.read import pictures_in, read_photo


def erase_folder(arguments: Namespace) -> None:
    _check(arguments, photos := pictures_in(arguments.image))
    # The launcher ends every process as soon as one fails, so none does before all are done.
    with launched() as state, state.split_between_processes(photos) as share:
        failed = _erase_all(arguments, share)
    if failed:
        raise EraseError(f"These failed: {', '.join(failed)}; fix them and run the same command again.")


def _erase_all(arguments: Namespace, photos: list[Path]) -> list[str]:
    """Returns the names of those that failed."""
    masks = defaultdict(list)
    for path in pictures_in(arguments.mask) if arguments.mask.is_dir() else []:
        masks[path.stem.casefold()].append(path)

    eraser, done, skipped, failed = Eraser(**settings_of(arguments)), 0, 0, []
    for path in tqdm(photos, "photos", disable=None, leave=False):
        output = arguments.output / path.name
        try:
            mask = (
                _only(masks[path.stem.casefold()], arguments.mask)
                if arguments.mask.is_dir()
                else arguments.mask
            )
            # An output is written whole or not at all, so one newer than its inputs is done.
            if output.is_file() and all(
                output.stat().st_mtime >= each.stat().st_mtime for each in (path, mask)
            ):
                skipped += 1
                continue
            files.check_output(output, [path, mask])
            photo = read_photo(path)
            marked = read_mask(mask, photo.rgb, invert=arguments.invert_mask)
        except (EraseError, OSError) as error:
            complain(f"{path.name}: {error}")
            failed.append(path.name)
            continue
        eraser.load()  # a model that cannot load would fail every file, so that ends the run
        try:
            scene = eraser.analyse_marked(photo, marked)
            scene.background = typed_tags(arguments.background or scene.background)
            (result := eraser.erase(scene, arguments.seed)).save(output)
            tqdm.write(
                f"{path.name}: {', '.join(scene.target)}; {result.models['fill']}. {' '.join(result.notes)}"
            )
            done += 1
        except Exception as error:  # whatever one photo does, the others still run
            complain(f"{path.name}: {error}")
            failed.append(path.name)

    print(f"{done} erased, {skipped} already done, {len(failed)} failed", flush=True)
    return failed


def _check(arguments: Namespace, photos: list[Path]) -> None:
    if arguments.scene or arguments.adapter or arguments.save_adapter:
        raise EraseError("--scene, --adapter and --save-adapter take a single photo, not a folder.")
    if not photos:
        raise EraseError(f"There are no photos in {arguments.image}; name the folder that holds them.")
    if not arguments.mask.exists():
        raise EraseError(f"Cannot find {arguments.mask}; check the path.")
    if arguments.output.resolve() in (arguments.image.resolve(), arguments.mask.resolve()):
        raise EraseError(f"{arguments.output} is an input and is never overwritten; choose another folder.")
    files.make_folder(arguments.output)


def _only(masks: list[Path], folder: Path) -> Path:
    if len(masks) != 1:
        raise EraseError(f"{folder} has {len(masks)} masks with this photo's name; it needs exactly one.")
    return masks[0]
