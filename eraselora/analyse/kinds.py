"""Telling when two tags name one kind of thing."""

import re
from collections.abc import Iterable

import inflect

_PEOPLE = {"person", "man", "woman", "boy", "girl", "child", "lady"}
_ENGLISH = inflect.engine()


def kind(tag: str) -> str:
    """What a tag is one of: "red cars" and "car with a roof box" are both "car"."""
    noun = re.split(r" (?:of|with|in|on) ", tag)[0].rpartition(" ")[2]
    noun = _singular(_singular(noun))  # "bus" passes for a plural, and "buses" must end where it does
    return "person" if noun in _PEOPLE else noun


def _singular(noun: str) -> str:
    return (noun and _ENGLISH.singular_noun(noun)) or noun


def kinds(tags: Iterable[str]) -> set[str]:
    return {kind(tag) for tag in tags}


# Things that a detector reports as objects, though other objects rest on them.
SURFACES = kinds(
    ["table", "desk", "counter", "shelf", "bed", "couch", "sofa", "bench", "chair", "rug", "tray"]
)
