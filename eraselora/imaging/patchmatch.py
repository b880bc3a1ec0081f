"""PatchMatch (Barnes et al., 2009) on any features: for each target patch, a source patch like it.

A patch is named by the flat index of its centre, which lies at least `RADIUS` from every edge.
"""

import numpy as np
from numpy.typing import NDArray

from eraselora.imaging.compiling import compiled

RADIUS = 3
_SIDE = 2 * RADIUS + 1
Features = NDArray[np.float32]  # (H, W, channels)
Indices = NDArray[np.int32]
Ranks = NDArray[np.uint8]  # (H, W)


@compiled
def _distance(flat: Features, first: int, second: int, width: int, channels: int, limit: float) -> np.float32:
    total, corner = np.float32(0), RADIUS * (width + 1)
    for row in range(_SIDE):
        one = flat[(first - corner + row * width) * channels :]
        other = flat[(second - corner + row * width) * channels :]
        for index in range(_SIDE * channels):
            difference = one[index] - other[index]
            total += difference * difference
        if total >= limit:
            break
    return total


@compiled
def improve(
    features: Features, targets: Indices, matches: Indices, access: Ranks, rank: Ranks, sweeps: int, seed: int
) -> NDArray[np.float32]:
    """Improve the targets' `matches`, which span the picture, in place. Returns their distances.

    A target may match a place whose `rank` is at most its own `access`.
    """
    np.random.seed(seed)  # numba's generator belongs to the thread
    height, width, channels = features.shape
    flat, access, rank = features.ravel(), access.ravel(), rank.ravel()
    distances = np.full(len(targets), 1e30, np.float32)
    for sweep in range(sweeps):
        step = 1 if (sweep + seed) % 2 else -1
        for turn in range(len(targets)):
            number = turn if step > 0 else len(targets) - 1 - turn
            target = targets[number]
            best, least = matches[target], distances[number]
            if sweep == 0:
                least = _distance(flat, target, best, width, channels, least)
            reach, attempt = 3 * max(height, width), 0
            while reach > 0:
                if attempt < 2:  # what suits a neighbour, moved by one
                    back = step * (width if attempt else 1)
                    candidate = matches[target - back] + back if matches[target - back] >= 0 else best
                else:
                    reach //= 3
                    y = min(max(best // width + np.random.randint(-reach - 1, reach + 2), 0), height - 1)
                    x = min(max(best % width + np.random.randint(-reach - 1, reach + 2), 0), width - 1)
                    candidate = y * width + x
                attempt += 1
                if candidate != best and rank[candidate] <= access[target]:
                    distance = _distance(flat, target, candidate, width, channels, least)
                    if distance < least:
                        best, least = candidate, distance
            matches[target], distances[number] = best, least
    return distances


@compiled
def vote(
    values: Features, targets: Indices, matches: Indices, weights: NDArray[np.float32], radius: int
) -> Features:
    """Each pixel's weighted mean over the matched patches that cover it. Elsewhere it keeps its value."""
    height, width, channels = values.shape
    flat, span = values.ravel(), 2 * radius + 1
    total, weight = np.zeros(len(flat), np.float32), np.zeros(height * width, np.float32)
    for number in range(len(targets)):
        share = weights[number]
        for row in range(-radius, radius + 1):
            here, there = (
                targets[number] + row * width - radius,
                matches[targets[number]] + row * width - radius,
            )
            sums, source = total[here * channels :], flat[there * channels :]
            for index in range(span * channels):
                sums[index] += share * source[index]
            for index in range(span):
                weight[here + index] += share
    for pixel in range(height * width):
        for index in range(pixel * channels, (pixel + 1) * channels):
            total[index] = total[index] / weight[pixel] if weight[pixel] > 0 else flat[index]
    return total.reshape(values.shape)
