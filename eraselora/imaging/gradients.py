"""Editing a picture through its gradients (Pérez et al., 2003)."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn, idctn

Field = NDArray[np.float32]


def with_gradients(values: Field) -> Field:
    """(H, W, channels) becomes (3, H, W, channels): the values, their steps down, and their steps across."""
    return np.stack(
        [values, *(np.diff(values, axis=axis, append=values.take([-1], axis)) for axis in (0, 1))]
    )


def integrated(wanted: Field, reach: float) -> Field:
    """The picture that has the wanted gradients up close, and the wanted values beyond `reach` pixels."""
    _, down, across = wanted - with_gradients(wanted[0])
    divergence = np.diff(down, axis=0, prepend=np.float32(0)) + np.diff(across, axis=1, prepend=np.float32(0))
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(n, dtype=np.float32) / n) for n in down.shape[:2])
    stiffness = np.add.outer(rows, columns)[..., None] + np.float32(reach**-2)
    return wanted[0] - idctn(dctn(divergence, axes=(0, 1)) / stiffness, axes=(0, 1))
