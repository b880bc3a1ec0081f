"""The exception that users are meant to see."""


class EraseError(Exception):
    """Its message is one sentence that names the cause and the way out."""


class NothingToRemove(EraseError):
    """What was asked for is not in the photo. For one photo of many, that is no failure."""


def first_line(error: BaseException) -> str:
    """Another library's message, cut to fit inside one of our sentences."""
    lines = str(error).strip().splitlines()
    return lines[0].split(". ")[0].rstrip(".:")[:200] if lines else type(error).__name__
