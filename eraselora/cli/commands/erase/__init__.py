"""eraselora erase"""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from eraselora import EraseError, Eraser
from eraselora.cli.commands import STANDARD, open_photo, print_report, print_tags, settings_of
from eraselora.cli.commands.erase.folder import erase_into_folder
from eraselora.cli.commands.erase.inputs import Inputs, read_inputs
from eraselora.cli.commands.erase.photo import erase_photo, extras_of
from eraselora.formats import files
from eraselora.formats.photos.write import format_of
from eraselora.values.settings import MAX_SEED, check_number


def run(arguments: Namespace) -> None:
    inputs, output = read_inputs(arguments), Path(arguments.output)
    check_number("seed", arguments.seed or 0, 0, MAX_SEED)
    _check_extras(arguments, inputs, output)
    if inputs.several or (output != STANDARD and output.is_dir()) or arguments.output.endswith(("/", "\\")):
        erase_into_folder(inputs, output, arguments)
    else:
        _erase_into_file(inputs, output, arguments)


def _erase_into_file(inputs: Inputs, output: Path, arguments: Namespace) -> None:
    if output != STANDARD:
        files.check_output(output, inputs.paths)
        format_of(output)
    elif sys.stdout.isatty():
        raise EraseError("-o - writes a picture to standard output; send that to a file or a program.")
    source = inputs.photos[0] if inputs.photos else None
    photo = open_photo(source) if source else None
    erased = erase_photo(Eraser(**settings_of(arguments)), photo, inputs.mask, output, arguments)
    if output == STANDARD:
        sys.stdout.buffer.write(erased.content)
        sys.stdout.flush()
    else:
        files.write_bytes(output, erased.content)
    with redirect_stdout(sys.stderr if output == STANDARD else sys.stdout):
        if arguments.json:
            return print(erased.as_json(source or arguments.scene))
        print(f"output: {output}")
        if erased.result.changed.any():
            print_tags(erased.scene)
        for line in erased.summary:
            print(line)
        print_report(erased.result)


def _check_extras(arguments: Namespace, inputs: Inputs, output: Path) -> None:
    """The files that are written beside the photo."""
    extras = extras_of(arguments)
    if inputs.several and (extras or arguments.scene):
        raise EraseError("--scene, --save-mask, --save-adapter and --evidence take a single photo.")
    for path in extras:
        files.check_output(path, inputs.paths)
    if len({path.resolve() for path in (output, *extras)}) <= len(extras):
        raise EraseError("Two outputs cannot share one file; give each its own name.")
    if arguments.save_mask and format_of(arguments.save_mask) != "PNG":
        raise EraseError(f"A mask is saved as a PNG; end {arguments.save_mask} in .png.")
    if arguments.save_adapter:
        eraser = Eraser(**settings_of(arguments))
        if arguments.adapter or not eraser.engine().trains(eraser.recipe):
            raise EraseError("This run trains no adapter; drop --save-adapter, or add --adapt-layout.")
