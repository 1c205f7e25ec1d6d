"""A calibrated camera, and what it measures on its plane."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checking import number, whole_number
from .._core.decide import pose_of
from .._types import Array, Doubles, Size
from .._wording import in_words
from ..images import ChannelOrder, ImagesLike, as_images
from ..matches import Match
from .distortion import COEFFICIENT_COUNTS, apply_homography, distort_points, undistort_points
lazy from ..inspection import Region
lazy from .checkerboards import calibrate_from_checkerboards

_STENCIL = np.array([[0, 0], [0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])
_MAX_REGION_SAMPLES = 4096


class PlanePose(NamedTuple):
    """An object's origin in millimetres, and its rotation and scale against the enrolled pose."""

    x: float
    y: float
    angle: float  # in degrees anticlockwise, as the camera sees the plane
    scale: float


class PlaneRegion(NamedTuple):
    """A defect's centroid, area and extent along its principal axes, in millimetres."""

    x: float
    y: float
    area: float
    length: float
    width: float


@dataclass(frozen=True, eq=False)
class Camera:
    """Maps pixels to millimetres on one plane, through OpenCV's pinhole and lens model.

    Parameters
    ----------
    camera_matrix
        (3, 3), as `cv2.calibrateCamera` returns it.
    distortion_coefficients
        4, 5, 8, 12 or 14 values in OpenCV's order, or None for no distortion.
    homography
        (3, 3) from undistorted pixels to millimetres. Those pixels are what `cv2.undistortPoints`
        returns with `P=camera_matrix`.
    image_size
        The (h, w) that it was calibrated at. If given, a match in another size is refused.
    rms_error
        The calibration's reprojection error in pixels, if it is known.

    Examples
    --------
    >>> matrix = [[800, 0, 320], [0, 800, 240], [0, 0, 1]]
    >>> camera = pa.Camera(matrix, [-0.2, 0, 0, 0], np.diag([0.1, 0.1, 1]))
    >>> camera.project_to_plane([[320, 240], [620, 240]]).round(2).tolist()
    [[32.0, 24.0], [62.92, 24.0]]
    """

    camera_matrix: Doubles
    distortion_coefficients: Doubles
    homography: Doubles
    image_size: Size | None = field(default=None, kw_only=True)
    rms_error: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        checked: dict[str, object] = {
            "camera_matrix": _check_matrix(self.camera_matrix, "camera_matrix"),
            "distortion_coefficients": _check_coefficients(self.distortion_coefficients),
            "homography": _check_matrix(self.homography, "homography"),
        }
        if self.image_size is not None:
            if np.shape(self.image_size) != (2,):
                raise ValueError(f"image_size is {self.image_size!r}; give (h, w)")
            sides = (whole_number(side, "image_size", 1, 2**29) for side in self.image_size)
            checked["image_size"] = tuple(sides)
        if self.rms_error is not None:
            checked["rms_error"] = number(self.rms_error, "rms_error", 0)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.camera_matrix[2].tolist() != [0, 0, 1]:
            raise ValueError("camera_matrix must end with the row (0, 0, 1); it may be transposed")

    @classmethod
    def from_checkerboards(
        cls,
        images: ImagesLike,
        inner_corners: tuple[int, int],
        square_size: float,
        *,
        channel_order: ChannelOrder = "rgb",
    ) -> Camera:
        """Calibrate from images of a checkerboard. This needs the extra `camera`.

        The first image has the board on the plane. The plane's origin is that board's top left
        inner corner, and its axes follow the board's edges: x to the right, and y down. The other
        images should show the whole board tilted, and near each corner of the frame. One without a
        board is skipped with a warning.

        Parameters
        ----------
        images
            Of one size, from the station's camera at its working focus and zoom.
        inner_corners
            How many there are along each side: (9, 6) for 10 by 7 squares.
        square_size
            The side of a square, in millimetres.
        channel_order
            As for `Gallery.enroll`.
        """
        if np.shape(inner_corners) != (2,):
            raise ValueError(f"inner_corners is {inner_corners!r}; give two counts, such as (9, 6)")
        columns, rows = (whole_number(count, "inner_corners", 3, 200) for count in inner_corners)
        side = number(square_size, "square_size", 1e-6)
        boards = as_images(images, "images", channel_order=channel_order, assumes_srgb=True)
        return cls(**calibrate_from_checkerboards(boards, (columns, rows), side))

    @classmethod
    def from_pixel_size(cls, pixel_size: float) -> Camera:
        """A distortion-free camera that faces the plane. `pixel_size` is in millimetres."""
        side = number(pixel_size, "pixel_size", 1e-9)
        return cls(np.eye(3), np.zeros(4), np.diag([side, side, 1]))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Camera:
        """The reverse of `to_dict`."""
        names = [each.name for each in fields(cls)]
        if not isinstance(values, Mapping) or not set(names[:3]) <= values.keys() <= set(names):
            raise ValueError(f"a camera needs the keys {names[:3]}, and may have {names[3:]}")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the parameters as JSON values."""
        return {each.name: np.asarray(getattr(self, each.name)).tolist() for each in fields(self)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.homography.tobytes())

    def project_to_plane(self, points: ArrayLike) -> Doubles:
        """Map (..., 2) pixels (x, y) to millimetres. Beyond the lens model's range they are NaN."""
        with np.errstate(all="ignore"):
            normalised = apply_homography(np.linalg.inv(self.camera_matrix), _to_complex(points))
            ideal = undistort_points(normalised, self._pad_coefficients())
            return _to_pairs(apply_homography(self.homography @ self.camera_matrix, ideal))

    def project_to_image(self, points: ArrayLike) -> Doubles:
        """Map (..., 2) millimetres (x, y) on the plane to pixels."""
        with np.errstate(all="ignore"):
            to_ideal = np.linalg.inv(self.homography @ self.camera_matrix)
            ideal = apply_homography(to_ideal, _to_complex(points))
            distorted = distort_points(ideal, self._pad_coefficients())
            return _to_pairs(apply_homography(self.camera_matrix, distorted))

    def measure_pose(self, match: Match) -> PlanePose:
        """Return a match's `position`, `angle` and `scale` on the plane.

        If the look's first image has the probe's size, it is taken to be this camera's too, and its
        perspective is removed. Any other is taken to face the object.
        """
        self._check_size(match._image_size)
        in_probe = match.placement.apply(match.origin + _STENCIL)
        points = self._project_finite(np.concatenate([in_probe, match.position + _STENCIL]))
        motion, local = _differentiate(points[:5]), _differentiate(points[5:])
        determinant = np.linalg.det(local)
        if match.placement.reference_size == match._image_size:
            reference = _differentiate(self._project_finite(match.origin + _STENCIL))
        else:  # a frontal view, along the plane's axes
            reference = math.sqrt(abs(determinant)) * np.diag([1, np.sign(determinant)])
        matrix = np.eye(3)
        matrix[:2, :2] = motion @ np.linalg.inv(reference)
        angle, scale = pose_of(matrix.ravel().tolist(), 0, 0)
        x, y = points[0].tolist()
        return PlanePose(x, y, angle if determinant > 0 else -angle, scale)

    def measure_region(self, region: Region) -> PlaneRegion:
        """Return the position and size of one of a verdict's regions on the plane."""
        self._check_size(region._size)
        pixels = np.argwhere(region._within_box)[:, ::-1] + region.box[1::-1]
        if not len(pixels):
            pixels = np.array([region.centre])
        pixels = pixels[np.linspace(0, len(pixels) - 1, _MAX_REGION_SAMPLES).astype(int)]
        points = self._project_finite(np.unique(pixels, axis=0))
        local = _differentiate(self._project_finite(pixels.mean(axis=0) + _STENCIL))
        pixel_area = abs(float(np.linalg.det(local)))
        centred = points - points.mean(axis=0)
        extents = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
        width, length = sorted((extents + math.sqrt(pixel_area)).tolist())
        x, y = points.mean(axis=0).tolist()
        return PlaneRegion(x, y, region.area * pixel_area, length, width)

    def _pad_coefficients(self) -> Doubles:
        missing_count = COEFFICIENT_COUNTS[-1] - len(self.distortion_coefficients)
        return np.append(self.distortion_coefficients, [0.0] * missing_count)

    def _project_finite(self, pixels: Array) -> Doubles:
        points = self.project_to_plane(pixels)
        if not np.isfinite(points).all():
            x, y = pixels[~np.isfinite(points).all(axis=1)][0]
            raise ValueError(f"pixel ({x:.0f}, {y:.0f}) is beyond the camera's calibrated range")
        return points

    def _check_size(self, size: Size) -> None:
        if self.image_size not in (None, size):
            raise ValueError(
                f"the image is {in_words(size)}, but the camera was calibrated at "
                f"{in_words(self.image_size)}"
            )


def _differentiate(points: Doubles) -> Doubles:
    """Return the (2, 2) Jacobian of a map, from its values on `_STENCIL`."""
    return np.column_stack([points[1] - points[2], points[3] - points[4]])


def _to_complex(points: ArrayLike) -> Array:
    pairs = _to_doubles(points, "points")
    if pairs.shape[-1:] != (2,):
        raise ValueError(f"points has shape {pairs.shape}; give (x, y) or (n, 2)")
    return pairs[..., 0] + 1j * pairs[..., 1]


def _to_pairs(points: Array) -> Doubles:
    return np.stack([points.real, points.imag], axis=-1)


def _to_doubles(values: ArrayLike, name: str) -> Doubles:
    """Return a read-only copy."""
    try:
        array = np.array(values, float)
    except TypeError, ValueError:
        raise ValueError(f"{name} is not an array of numbers") from None
    array.flags.writeable = False
    return array


def _check_matrix(values: ArrayLike, name: str) -> Doubles:
    matrix = _to_doubles(values, name)
    if matrix.shape != (3, 3):
        raise ValueError(f"{name} has shape {matrix.shape}; give (3, 3)")
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 3:
        raise ValueError(f"{name} is singular, or holds NaN or infinite values")
    return matrix


def _check_coefficients(values: ArrayLike | None) -> Doubles:
    name = "distortion_coefficients"
    coefficients = _to_doubles([0] * 4 if values is None else values, name).ravel()
    if len(coefficients) not in COEFFICIENT_COUNTS or not np.isfinite(coefficients).all():
        raise ValueError(f"{name} is {coefficients.tolist()}; give 4, 5, 8, 12 or 14 finite values")
    return coefficients
