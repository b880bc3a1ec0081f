"""Choosing one of several pictures for each pixel, so that the seams between them hardly show.

This is sequential tree-reweighted message passing (Kolmogorov, 2006), on a grid.
"""

import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.compiling import compiled
from eraselora.values.scene import Mask

SWEEPS = 5  # odd, so that the last one runs backwards and the choice can run forwards
Costs = NDArray[np.float32]


def choose_labels(within: Mask, costs: Costs, looks: Costs) -> NDArray[np.intp]:
    """A label for each pixel of `within`, in reading order.

    `costs` is (pixels, labels). `looks` is (pixels, channels, labels): a seam costs the distance between
    the two labels' looks, on both of its sides.
    """
    numbers = np.full(np.add(within.shape, 2), -1)
    numbers[1:-1, 1:-1][within] = np.arange(len(costs))
    sides = numbers[:-2, 1:-1], numbers[1:-1, :-2], numbers[1:-1, 2:], numbers[2:, 1:-1]
    neighbours = np.stack([side[within] for side in sides], axis=1)  # side s faces side 3 - s
    return _solve(neighbours, np.ascontiguousarray(costs), _differences(np.ascontiguousarray(looks)))


@compiled
def _differences(looks: Costs) -> Costs:
    count, channels, labels = looks.shape
    squares = np.zeros((count, labels, labels), np.float32)
    for pixel, channel, one in np.ndindex(count, channels, labels):
        row, look = squares[pixel, one], looks[pixel, channel]
        for other in range(labels):
            row[other] += (look[one] - look[other]) ** 2
    return np.sqrt(squares, squares)


@compiled
def _solve(neighbours: NDArray[np.intp], costs: Costs, seams: Costs) -> NDArray[np.intp]:
    count, labels = costs.shape
    heard = np.zeros((count, 4, labels), np.float32)
    for step in range(SWEEPS * count):
        sweep, turn = divmod(step, count)
        pixel = turn if sweep % 2 else count - 1 - turn
        belief = costs[pixel] + heard[pixel, 0] + heard[pixel, 1] + heard[pixel, 2] + heard[pixel, 3]
        for side in range(4):
            other = neighbours[pixel, side]
            if other >= 0 and (other > pixel) == sweep % 2:  # it is still to come
                message = heard[other, 3 - side]
                message[:] = 1e30
                for label in range(labels):
                    own = np.float32(0.5) * belief[label] - heard[pixel, side, label]
                    here, there = seams[pixel, label], seams[other, label]
                    for index in range(labels):
                        total = own + here[index] + there[index]
                        message[index] = total if total < message[index] else message[index]
                message[:] -= message.min()

    chosen = np.zeros(count, np.intp)
    for pixel in range(count):
        belief = costs[pixel] + heard[pixel, 2] + heard[pixel, 3]
        for earlier in neighbours[pixel, :2]:
            if earlier >= 0:
                belief += seams[pixel, chosen[earlier]] + seams[earlier, chosen[earlier]]
        chosen[pixel] = belief.argmin()
    return chosen
