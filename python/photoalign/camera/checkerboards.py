"""Zhang's calibration from checkerboards, through OpenCV. This needs the extra `camera`."""

import math
import warnings
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
lazy import cv2

from .._core.batch import Batch, resized
from .._types import Array, Doubles, Floats, Size
from .._wording import in_words
from ..images import Images
from ..images.resizing import at_most, averaged

_DETECTION_PIXELS = 1_500_000  # corners are detected at this size, and refined at the full one
_WINDOW_FRACTION = 0.35  # of the distance between corners: the radius of the refinement window
_MIN_COVERED_RADIUS = 0.75  # of the frame's, which some corner must reach
_MAX_RMS_ERROR = 1  # in pixels


class _Fit(NamedTuple):
    rms_error: float
    camera_matrix: Doubles
    coefficients: Doubles


def calibrate_from_checkerboards(
    images: Images, inner_corners: tuple[int, int], square_size: float
) -> dict[str, Any]:
    """Return the parameters of a `Camera` whose plane is the first image's board."""
    if find_spec("cv2") is None:
        raise ImportError('checkerboards need OpenCV: pip install "photoalign[camera]"')
    if not len(images):
        raise ValueError("images is empty; give at least one image of the checkerboard")
    size = images.size()
    grids = _detect_boards(images, inner_corners, size)
    grids[0] = _orient_grid(grids[0])
    pixels = [np.ascontiguousarray(grid.reshape(-1, 2)) for grid in grids]
    boards = [_lay_out_board(grid.shape[:2]) for grid in grids]
    fit = _fit_lens(boards, pixels, size)
    _warn_of_weak_calibration(fit, np.concatenate(pixels), size)

    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-6
    matrix, coefficients = fit.camera_matrix, fit.coefficients
    _, rotation, translation = cv2.solvePnP(boards[0], pixels[0], matrix, coefficients)
    rotation, translation = cv2.solvePnPRefineLM(
        boards[0], pixels[0], matrix, coefficients, rotation, translation, criteria
    )
    to_pixels = matrix @ np.column_stack([cv2.Rodrigues(rotation)[0][:, :2], translation.ravel()])
    homography = np.diag([square_size, square_size, 1]) @ np.linalg.inv(to_pixels)
    return {
        "camera_matrix": matrix,
        "distortion_coefficients": coefficients,
        "homography": homography / homography[2, 2],
        "image_size": size,
        "rms_error": fit.rms_error,
    }


def _detect_boards(images: Images, inner_corners: tuple[int, int], size: Size) -> list[Floats]:
    """Return the (rows, columns, 2) corners of each image that shows a board."""

    def detect_batch(batch: Batch, first: int) -> list[Floats | None]:
        if batch.size != size:
            raise ValueError(
                f"{images.describe(first)} is {in_words(batch.size)} but the first image is "
                f"{in_words(size)}; they must be equal"
            )
        lumas = (resized(batch[index], size)[0] for index in range(len(batch)))
        return [_detect_corners(luma, inner_corners) for luma in lumas]

    grids = [grid for run in images.each(detect_batch) for grid in run]
    board = "checkerboard of {} by {} inner corners".format(*inner_corners)
    if grids[0] is None:
        raise ValueError(f"{images.describe(0)} must define the plane, but shows no whole {board}")
    for index in (index for index, grid in enumerate(grids) if grid is None):
        warnings.warn(f"{images.describe(index)} is skipped: no whole {board}", stacklevel=4)
    return [grid for grid in grids if grid is not None]


def _detect_corners(luma: Floats, inner_corners: tuple[int, int]) -> Floats | None:
    small = averaged(luma, at_most(luma.shape, _DETECTION_PIXELS)).clip(0)
    codes = (255 * np.sqrt(small / (small.max() + 1e-30))).astype(np.uint8)
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    is_found, corners = cv2.findChessboardCorners(codes, inner_corners, flags=flags)
    if not is_found:  # the sector-based detector is slower, and bears more blur and distortion
        is_found, corners = cv2.findChessboardCornersSB(codes, inner_corners)
    if not is_found:
        return None
    zoom = np.divide(luma.shape, small.shape)[::-1]
    grid = ((corners.reshape(*inner_corners[::-1], 2) + 0.5) * zoom - 0.5).astype(np.float32)
    spacing = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    radius = max(round(_WINDOW_FRACTION * float(spacing)), 2)
    # The refinement fits gradients, which are unbiased only on a smooth edge.
    smooth = cv2.GaussianBlur(luma / (luma.max() + 1e-30), (0, 0), min(radius / 4, 1.5))
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4
    refined = cv2.cornerSubPix(smooth, grid.reshape(-1, 1, 2), (radius, radius), (-1, -1), criteria)
    return np.asarray(refined, np.float32).reshape(grid.shape)


def _orient_grid(grid: Floats) -> Floats:
    """Reorder the corners so that columns advance to the right of the image, and rows down it."""
    along_row = (grid[:, -1] - grid[:, 0]).mean(axis=0)
    if abs(along_row[1]) > abs(along_row[0]):
        grid = grid.swapaxes(0, 1)
    if (grid[:, -1] - grid[:, 0])[:, 0].mean() < 0:
        grid = grid[:, ::-1]
    return grid[::-1] if (grid[-1] - grid[0])[:, 1].mean() < 0 else grid


def _lay_out_board(shape: tuple[int, ...]) -> Floats:
    """Return the corners as (n, 3), in squares."""
    y, x = np.indices(shape).reshape(2, -1)
    return np.column_stack([x, y, 0 * x]).astype(np.float32)


def _fit_lens(boards: list[Floats], pixels: list[Floats], size: Size) -> _Fit:
    """Choose the lens model by the Bayesian information criterion.

    A coefficient that the corners do not determine makes large errors where no corner was seen.
    """
    radial_flags = [cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3, cv2.CALIB_FIX_K3, 0]
    models = [
        (flags | tangential_flag, radial_count + tangential_count)
        for radial_count, flags in enumerate(radial_flags, 1)
        for tangential_count, tangential_flag in ((0, cv2.CALIB_ZERO_TANGENT_DIST), (2, 0))
    ]
    sample_count = sum(each.size for each in pixels)
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-12
    fits: list[tuple[float, _Fit]] = []
    for flags, parameter_count in models:
        # Zhang's closed-form start is singular if every board faces the camera.
        focal_length, (y, x) = max(size), (np.array(size) - 1) / 2
        start = np.array([[focal_length, 0, x], [0, focal_length, y], [0, 0, 1]])
        flags |= cv2.CALIB_USE_INTRINSIC_GUESS
        try:
            error, matrix, coefficients, _, _ = cv2.calibrateCamera(
                boards, pixels, size[::-1], start, np.zeros(5), flags=flags, criteria=criteria
            )
        except cv2.error:
            continue
        cost = 2 * sample_count * math.log(error + 1e-9) + parameter_count * math.log(sample_count)
        if math.isfinite(cost):
            fits.append((cost, _Fit(error, np.asarray(matrix), np.asarray(coefficients).ravel())))
    if not fits:
        raise ValueError("the checkerboards do not determine a camera; add tilted views")
    return min(fits, key=lambda each: each[0])[1]


def _warn_of_weak_calibration(fit: _Fit, pixels: Array, size: Size) -> None:
    centre = (np.array(size[::-1]) - 1) / 2
    covered = np.linalg.norm(pixels - centre, axis=1).max() / np.linalg.norm(centre)
    if covered < _MIN_COVERED_RADIUS:
        warnings.warn(
            f"the checkerboards reach only {covered:.0%} of the way to the frame's corners, and "
            "positions beyond that are extrapolated; add images with the board near the corners",
            stacklevel=4,
        )
    if fit.rms_error > _MAX_RMS_ERROR:
        warnings.warn(
            f"the reprojection error is {fit.rms_error:.2f} pixels; check that the board is flat, "
            "and that the focus and zoom did not change",
            stacklevel=4,
        )
