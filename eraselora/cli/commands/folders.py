"""eraselora erase, on a folder of photos and a folder of masks."""

import hashlib
import json
import time
from argparse import Namespace
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from eraselora import EraseError, Eraser
from eraselora.cli.commands import launched, marked, settings_of
from eraselora.cli.commands.photo import erase_scene
from eraselora.cli.console import complain
from eraselora.formats import files
from eraselora.formats.photos.limits import MAX_BYTES
from eraselora.formats.photos.read import pictures_in, read_photo
from eraselora.models.fingerprints import digest, made_by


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
    for path in pictures_in(arguments.mask) if arguments.mask and arguments.mask.is_dir() else []:
        masks[path.stem.casefold()].append(path)

    eraser, done, skipped, failed = Eraser(**settings_of(arguments)), 0, 0, []

    def fail(path: Path, error: Exception) -> None:
        complain(f"{path.name}: {error}")
        failed.append(path.name)
        if arguments.json:
            tqdm.write(json.dumps({"input": str(path), "error": str(error)}))

    for path in tqdm(photos, "photos", disable=None, leave=False):
        output, mask = arguments.output / path.name, arguments.mask
        record = output.with_name(f".{digest(output.name)[:16]}.made")
        try:
            mask = _only(masks[path.stem.casefold()], mask) if mask and mask.is_dir() else mask
            inputs = [_content(each) for each in (path, mask) if each]
            if (
                output.is_file()
                and record.is_file()
                and record.read_bytes() == _key(inputs, eraser, arguments)
            ):
                skipped += 1
                if arguments.json:
                    tqdm.write(json.dumps({"output": str(output), "skipped": True}))
                continue
            files.check_output(output, [path, mask or path])
            photo = read_photo(path)
        except (EraseError, OSError) as error:
            fail(path, error)
            continue
        eraser.load()  # a model that cannot load would fail every file, so that ends the run
        try:
            record.unlink(missing_ok=True)
            started = time.perf_counter()
            scene = eraser.analyse_marked(photo, marked(eraser, photo, mask, arguments))
            erased = erase_scene(eraser, scene, output, arguments, started)
            files.write_bytes(record, _key(inputs, eraser, arguments))
        except Exception as error:  # whatever one photo does, the others still run
            fail(path, error)
            continue
        facts = [", ".join(scene.target), erased.result.models["fill"], *erased.summary, *erased.result.notes]
        tqdm.write(erased.as_json() if arguments.json else f"{path.name}: {'; '.join(filter(None, facts))}")
        done += 1

    if not arguments.json:
        print(f"{done} erased, {skipped} already done, {len(failed)} failed", flush=True)
    return failed


def _content(path: Path) -> str:
    return hashlib.sha256(files.read_bytes(path, MAX_BYTES)).hexdigest()


def _key(inputs: list[str], eraser: Eraser, arguments: Namespace) -> bytes:
    """All that an output depends on."""
    options = [getattr(arguments, name) for name in ("remove", "invert_mask", "background", "gps")]
    settings = asdict(eraser.models), asdict(eraser.recipe), arguments.seed or 0
    return digest(inputs, options, settings, made_by(eraser.models)).encode()


def _check(arguments: Namespace, photos: list[Path]) -> None:
    if arguments.scene or arguments.adapter or arguments.save_adapter or arguments.evidence:
        raise EraseError(
            "--scene, --adapter, --save-adapter and --evidence take a single photo, not a folder."
        )
    if not photos:
        raise EraseError(f"There are no photos in {arguments.image}; name the folder that holds them.")
    if arguments.mask and not arguments.mask.exists():
        raise EraseError(f"Cannot find {arguments.mask}; check the path.")
    if arguments.output.resolve() in (each.resolve() for each in (arguments.image, arguments.mask) if each):
        raise EraseError(f"{arguments.output} is an input and is never overwritten; choose another folder.")
    files.make_folder(arguments.output)


def _only(masks: list[Path], folder: Path) -> Path:
    if len(masks) != 1:
        raise EraseError(f"{folder} has {len(masks)} masks with this photo's name; it needs exactly one.")
    return masks[0]
