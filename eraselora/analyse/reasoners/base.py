"""What a reasoner is given, and what it owes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from eraselora.values.scene import Mask, Pixels
from eraselora.values.tags import Tags

Reply = TypeVar("Reply", bound=BaseModel)


class BadReply(Exception):
    """The model answered, but not with anything usable."""


def parse_json(text: str, schema: type[Reply]) -> Reply:
    """Models wrap their JSON in prose and code fences, so only the outer braces count."""
    try:
        return schema.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        raise BadReply("its reply was not the JSON that was asked for") from error


class Chat(Protocol):
    def ask(
        self,
        pictures: Sequence[Pixels],
        question: str,
        max_tokens: int,
        schema: type[BaseModel] | None = None,
    ) -> str:
        """A chat that can hold its reply to `schema` does; the caller validates it all the same."""


@dataclass(frozen=True, eq=False)
class Guess:
    """One masked object, and what the detector took it for, if anything."""

    mask: Mask
    label: str | None = None
    confidence: float = 0.0


@dataclass(frozen=True, eq=False)
class Evidence:
    photo: Pixels
    mask: Mask
    guesses: list[Guess]
    others: list[str]  # the detector's labels outside the mask


class Reasoner(Protocol):
    def describe(self, evidence: Evidence, *, retry: bool) -> Tags:
        """Raises BadReply. A retry asks differently, since decoding is greedy."""
