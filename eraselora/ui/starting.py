"""The best eraser that this machine can start the app with."""

from contextlib import suppress
from typing import Any

from eraselora import EraseError, Eraser
from eraselora.models.hub import how_to_get
from eraselora.models.loading import choose_device, unusable_card
from eraselora.values.settings import SD15


def best_eraser(settings: dict[str, Any]) -> tuple[Eraser, str]:
    """With what it lacks, if anything, and how to get that. A backbone that was named is never replaced."""
    eraser = Eraser(**settings)
    eraser.check_fits_photos()
    if eraser.profile != "gpu" or "backbone" in settings:
        return eraser, "" if "profile" in settings else unusable_card()
    choose_device(wanted := str(eraser.models.backbone), eraser.models.device)  # no other would run either
    try:
        eraser.load("diffusion")
    except EraseError as error:
        why = f"To get it, {how_to_get(wanted)}." if isinstance(error.__cause__, OSError) else str(error)
    else:
        return eraser, ""
    lacking = f"The paper's model, {wanted}, could not be loaded, so"
    with suppress(EraseError):
        (eraser := Eraser(**settings, backbone=SD15)).load("diffusion")
        return eraser, f"{lacking} the older {SD15} stands in. {why}"
    settings = settings | {"profile": "cpu"}
    return Eraser(**settings), f"{lacking} every result is the draft. {why}"
