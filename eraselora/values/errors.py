"""The one exception that users are meant to see."""


class EraseError(Exception):
    """Its message is one sentence that names the cause and the way out."""


def first_line(error: BaseException) -> str:
    """Another library's message, cut to fit inside one of our sentences."""
    lines = str(error).strip().splitlines()
    return lines[0].split(". ")[0].rstrip(".:")[:200] if lines else type(error).__name__
