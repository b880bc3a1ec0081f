"""The exception that users are meant to see."""


class EraseError(Exception):
    """Its message is one sentence that names the cause and the way out.

    `in_a_terminal` is another way out, by a flag or a command. `sentence` lacks it, so it suits the app.
    """

    def __init__(self, sentence: str, in_a_terminal: str = "") -> None:
        super().__init__(f"{sentence.rstrip('.')}, or {in_a_terminal}." if in_a_terminal else sentence)
        self.sentence = sentence


class NothingToRemove(EraseError):
    """What was asked for is not in the photo. For one photo of many, that is no failure."""


def first_line(error: BaseException) -> str:
    """Another library's message, cut to fit inside one of our sentences."""
    lines = str(error).strip().splitlines()
    return lines[0].split(". ")[0].rstrip(".:")[:200] if lines else type(error).__name__
