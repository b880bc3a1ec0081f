"""A reasoner for models too small to write JSON: one-noun questions about crops.

The detector helps. A label that it is sure of stands, a doubtful one is offered when the model's
own answer fails, and what it calls objects cannot come back as background.
"""

from dataclasses import dataclass

from eraselora.analyse.kinds import SURFACES, kind, kinds
from eraselora.analyse.reasoners.base import BadReply, Chat, Evidence, Guess
from eraselora.imaging.resize import size_of
from eraselora.imaging.shapes import Box
from eraselora.values.scene import Pixels
from eraselora.values.tags import Tags, clean_tag, clean_tags

SURE = 0.95
MAX_TOKENS = 6
ONE_NOUN = " Answer with one noun."
# Echoes of the question, and answers that would fit any picture.
_EMPTY_WORDS = {
    "answer",
    "noun",
    "one",
    "what",
    "is",
    "are",
    "it",
    "this",
    "there",
    "yes",
    "no",
    "none",
    "nothing",
}
_VAGUE = kinds(["object", "thing", "picture", "image", "photo", "surface", "background", "color"])


@dataclass(frozen=True)
class NounReasoner:
    chat: Chat
    glance: Chat | None = None  # a quicker one, for the first try at the background

    def describe(self, evidence: Evidence, *, retry: bool) -> Tags:
        target = clean_tags(self._name(evidence.photo, guess, retry) for guess in evidence.guesses)
        if not target:
            raise BadReply("it could not name the target")

        box = Box.around(evidence.guesses[0].mask)
        crop = evidence.photo[box.squared(max(96, 2 * max(box.size)), size_of(evidence.photo)).slices]
        if retry:
            questions = ["What covers the ground?", "What is in the background?"]
        else:
            questions = [f"What surface is the {target[0]} on?", f"What is behind the {target[0]}?"]
        objects = kinds(target) | (kinds(evidence.others) - SURFACES) | {"person"}
        chat = self.chat if retry else self.glance or self.chat
        answers = clean_tags(_noun(chat, crop, question) for question in questions)
        if not (background := [answer for answer in answers if kind(answer) not in objects]):
            raise BadReply("it could not name the background")
        return Tags(target, evidence.others, background)

    def _name(self, photo: Pixels, guess: Guess, retry: bool) -> str:
        if guess.label and guess.confidence >= SURE:
            return guess.label
        box = Box.around(guess.mask)
        # Square, because the model stretches whatever it is given to a square.
        crop = photo[box.squared(max(32, max(box.size) * 6 // 5), size_of(photo)).slices]
        name = _noun(self.chat, crop, "What is the main object in this picture?")
        if name or not retry:  # a retry for the background's sake keeps a good name
            return name
        return _noun(
            self.chat, crop, f"Is this a {guess.label}, or what is it?" if guess.label else "What is this?"
        )


def _noun(chat: Chat, crop: Pixels, question: str) -> str:
    """The model's answer, or "" if that is not a name."""
    answer = clean_tag(chat.ask([crop], question + ONE_NOUN, MAX_TOKENS).partition(".")[0])
    words = answer.split()
    return "" if len(words) > 3 or _EMPTY_WORDS.intersection(words) or kind(answer) in _VAGUE else answer
