"""A ridge regression from a patch's features to how far they lie from the true photo's."""

from collections.abc import Iterable

import numpy as np

from eraselora.formats.critic_head import CriticHead
from eraselora.models.close_ups import Features, relative, unit
from eraselora.models.critic import CriticFeatures
from eraselora.research.critic.examples import WEIGHTS, FilledHole

RIDGE = 7  # a head that is held less tightly learns our own fills' quirks, which nobody can see
# The odds are even for a fill that is this many deviations better than the median one.
EVEN_ODDS = 0.5
STEEPNESS = 1.5  # log odds for each deviation


def fit_head(encoder: CriticFeatures, mean: Features, holes: Iterable[FilledHole]) -> CriticHead:
    """`mean` is that of photographed patches. Only sums are kept, so any number of holes fits in memory."""
    moments, fills = np.zeros((len(mean) + 2,) * 2), []
    for hole in holes:
        features, cover = encoder.features(hole.pictures), encoder.per_patch(hole.close_up.judged)
        weights, patches = cover / cover.sum(), unit(features - mean)
        errors = 1 - (patches * patches[0]).sum(axis=2, keepdims=True)
        rows = np.concatenate([features - mean, errors, np.ones_like(errors)], axis=2)
        for kind, each in zip(hole.kinds, rows, strict=True):
            moments += WEIGHTS[kind] * (each.T * weights) @ each
            if kind == "fill":
                fills.append(weights @ relative(each[:, :-2], cover))

    moments /= moments[-1, -1]
    covariance = (moments - np.outer(moments[-1], moments[-1]))[:-1, :-1]
    among_features, with_error = covariance[:-1, :-1], covariance[:-1, -1]
    weight = -np.linalg.solve(among_features + RIDGE * np.diag(among_features.diagonal()), with_error)
    scores = np.array(fills) @ weight
    scale, even = STEEPNESS / scores.std(), np.median(scores) + EVEN_ODDS * scores.std()
    return CriticHead(mean, (scale * weight).astype(np.float32), np.array([-scale * even], np.float32))
