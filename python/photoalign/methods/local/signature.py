"""A short description of an object's texture that does not change when the object is shifted."""

from functools import cache

import numpy as np

from ..._core.features.orientation_field import toned
from ..._core.retrieval.near_duplicates import LENGTH, SIZE
from ..._types import Array
from ..enrolment import WHOLE, Crop, Enrolment

_SIDE = 32


@cache
def _tables() -> tuple[Array, Array, Array, Array]:
    """The bins to keep, and matrices for two running means and a tapered Fourier transform."""
    steps = np.arange(_SIDE)
    cycles = np.fft.fftfreq(_SIDE, 1 / _SIDE)
    radius = np.hypot(cycles[:, None], cycles)
    half = (cycles > 0) | (cycles == 0) & (cycles[:, None] > 0)
    bins = np.argsort(np.where(half & (radius > 2), radius, _SIDE), None, "stable")[:SIZE]
    apart = np.abs(steps[:, None] - steps)
    three, five = (
        np.divide(near, near.sum(axis=1, keepdims=True), dtype=np.float32)
        for near in (apart <= 1, np.minimum(apart, _SIDE - apart) <= 2)
    )
    taper = np.sqrt(np.sin(np.pi * (steps + 0.5) / _SIDE))
    fourier = np.exp(-2j * np.pi * np.outer(cycles, steps) / _SIDE) * taper
    return bins, three, five, fourier.astype(np.complex64)


def signature(enrolment: Enrolment) -> Array:
    """The fine structure of the pictures' mean spectrum, as signed bytes.

    The spectrum's broad shape is divided out: it follows the light, and the kind of object.
    """
    bins, three, five, fourier = _tables()
    textures = toned(enrolment.images((_SIDE, _SIDE)))
    textures -= three @ textures @ three.T
    if enrolment.mask is not None:
        textures *= Crop(WHOLE, (_SIDE, _SIDE)).of_mask(enrolment.mask)
    textures /= np.sqrt(five @ textures**2 @ five + 1e-6)
    spectrum = np.sqrt((np.abs(fourier @ textures @ fourier.T) ** 2).sum(axis=0)) + 1e-6
    fine = (spectrum / (five @ spectrum @ five)).ravel()[bins]
    fine -= fine.mean()
    fine *= LENGTH / np.sqrt(fine @ fine + 1e-6)
    return np.clip(np.rint(fine), -127, 127).astype(np.int8)  # type: ignore[no-any-return]
