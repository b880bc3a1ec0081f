"""One module for each command, imported only when it runs. These are the parts they share."""

import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from datetime import timedelta
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from eraselora.result import Result
from eraselora.values.progress import Progress
from eraselora.values.scene import Scene
from eraselora.values.settings import Models, Recipe
from eraselora.values.tags import clean_tags

if TYPE_CHECKING:
    from accelerate import PartialState


def settings_of(arguments: Namespace) -> dict[str, Any]:
    """The keywords for `Eraser` that the user gave."""
    names = ["profile", "memory", *(setting.name for setting in (*fields(Models), *fields(Recipe)))]
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def typed_tags(given: Iterable[str]) -> list[str]:
    return clean_tags(tag for text in given for tag in re.split("[,;]", text))


def follow(events: Iterable[Progress | Result]) -> Result:
    """Read a stream to its result, with a progress bar for each stage."""
    for stage, group in groupby(events, lambda event: getattr(event, "stage", None)):
        if isinstance(first := next(group), Result):
            return first
        with tqdm(desc=stage, total=first.steps, disable=None, leave=False) as bar:
            for event in chain([first], group):
                assert isinstance(event, Progress)
                bar.set_postfix(event.losses, refresh=False)
                bar.update(event.step - bar.n)
    raise RuntimeError("The stream ended without a result.")


def print_tags(scene: Scene) -> None:
    groups = {"target": scene.target, "non-targets": scene.non_targets, "background": scene.background}
    for name, tags in (groups | ({"dropped": scene.dropped} if scene.dropped else {})).items():
        print(f"{name}: {', '.join(tags) or '(none)'}")


def print_report(outcome: Scene | Result) -> None:
    """Which models ran, and what the user should know."""
    for role, model in outcome.models.items():
        print(f"{role}: {model}")
    for note in outcome.notes:
        print(f"note: {note}")


@contextmanager
def launched() -> Iterator["PartialState"]:
    """This process among those of `accelerate launch`, or alone. The block ends when theirs all have."""
    import torch
    from accelerate import PartialState

    state = PartialState(cpu=not torch.cuda.is_available(), timeout=timedelta(days=7))
    yield state
    state.wait_for_everyone()
    state.destroy_process_group()
