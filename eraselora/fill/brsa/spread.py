"""How samples differ. Nobody knows the best guidance and start for a photo, so the critic gets a choice."""

from eraselora.values.settings import Recipe

# The first sample has the recipe's own. From 4.5 and 0.8, the next have 2.5 and 0.9, then 1.5 and 0.65.
GUIDANCE_SHARES = 1, 3 / 7, 1 / 7  # of what lies above 1
START_SHIFTS = 0, 0.1, -0.15
LOWEST_START, HIGHEST_START = 0.1, 0.95  # at 1 there would be no draft to start from


def varied(recipe: Recipe, guidance: float, number: int) -> Recipe:
    """The recipe of that sample. `guidance` is the first one's."""
    lap, place = divmod(number, len(GUIDANCE_SHARES))
    return recipe.changed(
        guidance=1 + (guidance - 1) * GUIDANCE_SHARES[place],
        start=_shifted(recipe.start, START_SHIFTS[(place + lap) % len(START_SHIFTS)]),
    )


def highest_start(recipe: Recipe) -> float:
    """Whatever the number of samples, since an adapter may serve more of them later."""
    return _shifted(recipe.start, max(START_SHIFTS))


def _shifted(start: float, shift: float) -> float:
    return start if start == 1 else min(max(start + shift, LOWEST_START), max(start, HIGHEST_START))
