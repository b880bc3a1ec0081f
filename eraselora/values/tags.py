"""Tags: the short names that reasoners give, locators find and prompts are built from."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

MAX_TAG_LENGTH = 40
LOOK_ALIKE = "look-alike"  # the tag of what resembles the target but has no name


@dataclass(frozen=True)
class Tags:
    target: list[str] = field(default_factory=list)
    non_targets: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)


def clean_tag(text: str) -> str:
    """Lower-case words alone, so that a tag cannot act as markup, a path or a special token."""
    words = re.findall(r"[^\W_]+(?:['-][^\W_]+)*", unicodedata.normalize("NFKC", text).lower())
    while words and words[0] in ("a", "an", "the"):
        del words[0]
    return " ".join(words)[:MAX_TAG_LENGTH].strip(" '-")


def clean_tags(texts: Iterable[str]) -> list[str]:
    """Clean tags in their first order, without blanks or repeats."""
    return [tag for tag in dict.fromkeys(map(clean_tag, texts)) if tag]
