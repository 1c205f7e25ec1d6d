"""What the vector loops compute, in plain double-precision NumPy."""

import numpy as np
from scipy import ndimage

LUMA = [0.299, 0.587, 0.114]


def synthesize(basis, coefficients):
    return np.maximum(np.asarray(coefficients, float) @ basis, 0)


def support(image, basis, coefficients, threshold):
    return (np.abs(image - synthesize(basis, coefficients)) < threshold).sum(axis=-1)


def normal_equations(rows, residuals, weights):
    """The matrix's upper triangle, then the right-hand side."""
    weighted = rows * np.asarray(weights, float)
    return np.r_[(weighted @ rows.T)[np.triu_indices(3)], weighted @ residuals]


def draw(seed, index):
    """The upper half of an output of SplitMix64."""
    z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return (z ^ z >> 31) >> 32


def refine(image, basis, light, threshold):
    """Steps 5 to 8 of Okabe and Sato, without a ceiling."""
    for _ in range(30):
        synthesized = synthesize(basis, light)
        used = (np.abs(image - synthesized) < threshold) & (synthesized > threshold)
        light = np.linalg.lstsq(basis[:, used].T.astype(float), image[used])[0]
    return light


def ransac(image, basis, order, threshold, trials, seed):
    """All eight steps. Triples come in blocks of 16 from the first 256 lit pixels of `order`."""
    pool, lights = order[image[order] >= threshold][:256], []
    for trial in range(trials):
        starts = [draw(seed, trial // 16 * 3 + k) * len(pool) >> 32 for k in range(3)]
        triple = pool[(np.array(starts) + trial % 16) % len(pool)]
        if len(set(triple)) == 3:
            lights.append(np.linalg.solve(basis[:, triple].T.astype(float), image[triple]))
    best = lights[support(image, basis, lights, threshold).argmax()]
    return refine(image, basis, best, threshold)


def footprints(inputs, outputs, start, length):
    """(outputs, inputs): each input pixel's share of a window at least one pixel wide."""
    centres = start + (np.arange(outputs)[:, None] + 0.5) * length / outputs
    half, edges = max(length / outputs, 1) / 2, np.arange(inputs + 1)
    shares = np.diff(np.clip(edges, centres - half, centres + half), axis=1)
    return shares / shares.sum(axis=1, keepdims=True)


def scaled(pixels):
    return pixels / np.float64(np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1)


def resized(images, size, box=None, ambient=None, mix=LUMA):
    values = scaled(images)[..., :3]
    if ambient is not None:
        values = np.maximum(values - scaled(ambient)[..., :3], 0)
    grey = values[..., 0] if values.shape[3] == 1 else values @ mix
    top, left, height, width = box or (0, 0, *grey.shape[1:])
    rows = footprints(grey.shape[1], size[0], top, height)
    return rows @ grey @ footprints(grey.shape[2], size[1], left, width).T


def warp(source, homography, size, order=1):
    y, x = np.indices(size)
    u, v, w = np.tensordot(homography.astype(float), [x, y, np.ones(size)], 1)
    at = [v / w, u / w]
    return ndimage.map_coordinates(source, at, float, order, mode="nearest", prefilter=False)


def tone(pixels, offset):
    lit = np.maximum(pixels, 0).astype(float)
    return (lit / (lit.mean() or 1) + offset) ** 0.25


def high_pass(image, taps):
    line = np.r_[taps[:0:-1], taps].astype(float)
    return image - ndimage.correlate(image.astype(float), np.outer(line, line), mode="nearest")


def deinterleave(image):
    return np.array([image[y::3, x::3].ravel() for y in range(3) for x in range(3)])


def unit_patches(patches, flat):
    return patches / np.sqrt((patches.astype(float) ** 2).sum(axis=-1, keepdims=True) + flat)


def explained(vectors, patches):
    """The energy of each patch (..., 36) along its three vectors (..., 3, 36)."""
    return (np.einsum("...kj,...j->...k", vectors, patches) ** 2).sum(axis=-1)


SLACK = 128  # floats that a loop may touch past the end of a working image


def working(values):
    return np.concatenate([np.ravel(values), np.zeros(SLACK)], dtype=np.float32)
