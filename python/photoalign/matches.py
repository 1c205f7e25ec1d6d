"""What a gallery answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._core.decide import pose_of
from ._core.pose.visibility import measure_fraction_in_image
from ._types import Array, Doubles, Label, Point, Size

type Box = tuple[int, int, int, int]  # top, left, height, width
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the object lies in a probe.

    Attributes
    ----------
    matrix
        (3, 3) homography from a pixel (x, y, 1) of the look's first picture to the probe's pixel.
    centre
        Where the middle of that picture lies, as (x, y).
    """

    matrix: Doubles
    centre: tuple[float, float]

    def apply(self, points: ArrayLike) -> Doubles:
        """Map (n, 2) points (x, y) of that picture into the probe."""
        mapped = np.asarray(points, float) @ self.matrix[:, :2].T + self.matrix[:, 2]
        return mapped[..., :2] / mapped[..., 2:]  # type: ignore[no-any-return]

    @property
    def reference_size(self) -> Size:
        """The (h, w) of that picture."""
        middle = np.linalg.solve(self.matrix, [*self.centre, 1])
        width, height = np.rint(2 * middle[:2] / middle[2] + 1).astype(int).tolist()
        return height, width

    @property
    def corners(self) -> Doubles:
        """(4, 2) points (x, y): that picture's outer corners, clockwise from its top left."""
        return self.apply(_UNIT_SQUARE * self.reference_size[::-1] - 0.5)

    @property
    def angle(self) -> float:
        """The turn at the centre, in degrees anticlockwise."""
        return pose_of(self.matrix.ravel().tolist(), *self.centre)[0]

    @property
    def scale(self) -> float:
        """The probe's pixels per enrolled pixel, at the centre."""
        return pose_of(self.matrix.ravel().tolist(), *self.centre)[1]


class ClassGeometry(NamedTuple):
    """A row for each look, as the core's structs ViewFrame and Silhouette."""

    frames: Doubles
    silhouettes: Array


@dataclass(frozen=True, slots=True)
class Match:
    """The answer for one probe.

    Attributes
    ----------
    known
        Whether the probe is taken to show an enrolled object.
    label
        That object, or None.
    nearest
        The best class even when unknown. None only if all classes tie.
    confidence
        From 0 to 1; not a probability. A match is known from `Gallery.min_confidence` up.
    candidates
        Up to five (label, score), best first.
    ambiguous
        The labels that the probe fits equally well, if that is why it is not known.
    look
        Which of the nearest class's looks was seen, as an index into `Gallery.looks`.
    """

    known: bool
    label: Label | None
    nearest: Label | None
    confidence: float
    candidates: tuple[tuple[Label, float], ...]
    ambiguous: tuple[Label, ...]
    look: int
    _geometry: bytes = field(repr=False)  # the end of pa_match, unpacked only on request
    _class_geometry: ClassGeometry = field(repr=False, compare=False)  # of the first candidate
    _image_size: Size = field(repr=False, compare=False)  # of the probe
    _visible_fraction: float | None = field(repr=False, compare=False)  # None if not measured

    @property
    def origin(self) -> Point:
        """(x, y) of the class's origin in the first image of the look."""
        x, y = self._class_geometry.frames[self.look, :2].tolist()
        return x, y

    @property
    def position(self) -> Point:
        """(x, y) of the origin in the probe. By default the origin is the object's centroid."""
        x, y = self.placement.apply(self.origin).tolist()
        return x, y

    @property
    def angle(self) -> float:
        """The rotation at `position`, in degrees anticlockwise from the look's first image."""
        return pose_of(self.placement.matrix.ravel().tolist(), *self.position)[0]

    @property
    def scale(self) -> float:
        """The probe's pixels per enrolled pixel, at `position`."""
        return pose_of(self.placement.matrix.ravel().tolist(), *self.position)[1]

    @property
    def fraction_in_image(self) -> float:
        """The fraction of the object's area that lies within the probe's borders."""
        matrix = self.placement.matrix
        return measure_fraction_in_image(self._class_geometry, self.look, matrix, self._image_size)

    @property
    def visible_fraction(self) -> float:
        """The fraction of the object's area that is in the probe and not covered, from 0 to 1.

        Without `precise`, `identify` does not measure occlusion, and gives `fraction_in_image`.
        """
        return self.fraction_in_image if self._visible_fraction is None else self._visible_fraction

    @property
    def placement(self) -> Placement:
        """Where the nearest class was found."""
        values = np.frombuffer(self._geometry, np.float32).astype(float)
        x, y = values[13:].tolist()
        return Placement(values[4:13].reshape(3, 3), (x, y))

    @property
    def detail(self) -> Box | None:
        """(top, left, height, width) of the place that told look-alikes apart, if one did."""
        top, left, height, width = map(
            round, np.frombuffer(self._geometry, np.float32)[:4].tolist()
        )
        return (top, left, height, width) if height else None

    def _map_silhouette(self) -> Doubles:
        """Return the (4, 2) corners, in the probe, of a quadrilateral around the object."""
        to_reference = self._class_geometry.frames[self.look, 2:].reshape(3, 3)
        return Placement(self.placement.matrix @ to_reference, (0, 0)).apply(_UNIT_SQUARE)
