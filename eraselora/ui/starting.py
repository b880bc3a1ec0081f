"""The best eraser that this machine can start the app with."""

import logging
from typing import Any

from eraselora import EraseError, Eraser
from eraselora.models.hub import how_to_get
from eraselora.models.loading import choose_device, unusable_card
from eraselora.values.settings import SD15, SD35_MEDIUM


def best_eraser(settings: dict[str, Any]) -> tuple[Eraser, str]:
    """With what it lacks, if anything, and how to get that. A backbone that was named is never replaced."""
    eraser = Eraser(**settings)
    eraser.check_fits_photos()
    if eraser.profile != "gpu" or "backbone" in settings:
        return eraser, "" if "profile" in settings else unusable_card()
    choose_device(SD35_MEDIUM, eraser.models.device)  # without a GPU, no other backbone would run either
    if _loads(eraser):
        return eraser, ""
    if _loads(eraser := Eraser(**settings, backbone=SD15)):
        instead = f"the older {SD15} stands in"
    else:
        settings = settings | {"profile": "cpu"}
        eraser, instead = Eraser(**settings), "every result is the draft"
    return eraser, (
        f"The paper's model, {SD35_MEDIUM}, could not be loaded, so {instead}. "
        f"To get it, {how_to_get(SD35_MEDIUM)}."
    )


def _loads(eraser: Eraser) -> bool:
    try:
        eraser.load("diffusion")
    except EraseError as error:
        logging.getLogger(__name__).warning("%s", error)  # for the owner alone: it may name a path
        return False
    return True
