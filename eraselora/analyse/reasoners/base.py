"""What a reasoner is given, and what it owes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import BaseModel
from pydantic_core import from_json

from eraselora.values.scene import Mask, Pixels
from eraselora.values.tags import Tags


class BadReply(Exception):
    """The model answered, but not with anything usable."""


def parse_json[Reply: BaseModel](text: str, schema: type[Reply]) -> Reply:
    """Models wrap their JSON in prose and code fences, escape it as Markdown, and run out of tokens."""
    body = text[text.find("{") : text.rfind("}") + 1 or None].replace("\\_", "_")
    try:
        return schema.model_validate(from_json(body, allow_partial=True))
    except ValueError as error:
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


@dataclass(frozen=True, eq=False)
class Query:
    photo: Pixels
    mask: Mask
    guesses: list[Guess]
    others: list[str]  # the detector's labels outside the mask
    transcript: list[tuple[str, str]] = field(default_factory=list)  # a reasoner adds each prompt and reply

    def noted(self, prompt: str, reply: str) -> str:
        self.transcript.append((prompt, reply))
        return reply


class Reasoner(ABC):
    @abstractmethod
    def describe(self, query: Query, *, retry: bool) -> Tags:
        """Raises BadReply. A retry asks differently, since decoding is greedy."""

    def prepare(self, photo: Pixels) -> None:
        """Do the work that needs no mask, if there is any."""
        return

    def name_surfaces(self, query: Query, surfaces: Sequence[Mask]) -> list[str]:
        """Asked when `describe` named no background. An empty name says "not sure"."""
        return [""] * len(surfaces)
