"""Tags: the short names that reasoners give, locators find and prompts are built from."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

MAX_TAG_LENGTH = 40
MAX_BACKGROUNDS = 8
LOOK_ALIKE = "look-alike"  # the tag of what resembles the target but has no name
MARKED = "marked object"  # the tag of what a person has kept out of the fill
BY_COLOUR = "its colour"  # stands for the model that named a surface, when none could


@dataclass(frozen=True)
class Tags:
    target: list[str] = field(default_factory=list)
    non_targets: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def clean_tag(text: str) -> str:
    """Lower-case words alone, so that a tag cannot act as markup, a path or a special token."""
    return _words(text)[:MAX_TAG_LENGTH].strip(" '-")


def _words(text: str) -> str:
    # Many scripts write their vowels as combining marks, and some need the two joiners.
    plain = "".join(
        each if unicodedata.category(each)[0] in "LMN" or each in "'-\u200c\u200d" else " "
        for each in unicodedata.normalize("NFKC", text).lower()
    )
    words = [word for word in re.findall(r"[^ '-]+(?:['-][^ '-]+)*", plain) if any(map(str.isalnum, word))]
    while words and words[0] in ("a", "an", "the"):
        del words[0]
    return " ".join(words)


def clean_tags(texts: Iterable[str]) -> list[str]:
    """Clean tags in their first order, without blanks or repeats."""
    return [tag for tag in dict.fromkeys(map(clean_tag, texts)) if tag]


def read_tags(texts: Iterable[str], most: int, note: Callable[[str], object]) -> list[str]:
    """Tags as someone wrote them, several to a text. `note` is told of each that is cut or dropped."""
    written = [
        each.strip() for text in texts for each in re.split("[,;\n\u060c\u3001\uff0c]", text) if each.strip()
    ]
    for text in written:
        if not _words(text):
            note(f'The tag "{text[:MAX_TAG_LENGTH]}" was dropped, since it has no word in it.')
        elif len(_words(text)) > MAX_TAG_LENGTH:
            note(f'A tag was cut to {MAX_TAG_LENGTH} letters: "{clean_tag(text)}".')
    if (tags := clean_tags(written))[most:]:
        note(f"Only {most} tags are used, so these were dropped: {', '.join(tags[most:])}.")
    return tags[:most]
