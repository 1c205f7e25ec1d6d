"""Rendered scenes with exact ground truth: a conveyor, and a camera with a distorting lens."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

import photoalign as pa
from photoalign.images.transfer import LUMA, srgb_bytes

RADIUS = 32  # of a part on the belt, in pixels
BELT_FRAME = 120, 320
INNER_CORNERS, SQUARE_SIZE = (9, 6), 5.0
_SPRITE_SIDE = 2 * RADIUS + 6
_LIGHT = 0.25, 0.2, 0.95
_ANGLES = range(0, 360, 45)


@cache
def get_part(label: str, is_defective: bool = False) -> pa.synthetic.Part:
    part = pa.synthetic.coin(label, metal={"5": "brass", "2": "steel"}[label])
    return part.dented(radius=0.25) if is_defective else part


def render_part(part: pa.synthetic.Part, angle: float, light, side: int = _SPRITE_SIDE):
    lying = pa.synthetic.Lying(part, (side - 1) / 2, (side - 1) / 2, RADIUS, angle)
    return pa.synthetic.on_table((side, side), [lying]).render(light, fill=0.2) @ LUMA


@cache
def _render_sprite(label: str, is_defective: bool, angle: int) -> np.ndarray:
    return render_part(get_part(label, is_defective), angle, _LIGHT)


def enroll_belt_parts(**options) -> pa.Gallery:
    gallery = pa.Gallery(**options)
    for label in "5", "2":
        lights = pa.synthetic.lights(7, max_angle=35)
        gallery.enroll(label, srgb_bytes(render_part(get_part(label), 0, lights, 3 * RADIUS)))
    return gallery


@dataclass
class Belt:
    """Coins that move to the right, at a speed that drifts and sometimes jumps."""

    part_count: int
    speeds: tuple[float, float] = 4, 36  # pixels per frame
    defect_rate: float = 0
    blank_rate: float = 0  # of the frames, each of which starts up to three that show nothing
    seed: int = 0

    @cached_property
    def parts(self) -> list[tuple[str, bool, int, float, float]]:
        """(label, is defective, angle, distance behind the frame, y), in the order of arrival."""
        rng, count = np.random.default_rng(self.seed), self.part_count
        distances = np.cumsum(_SPRITE_SIDE + rng.exponential(1.5 * RADIUS, count))
        labels = rng.choice(["5", "2"], count).tolist()
        defects = (rng.random(count) < self.defect_rate).tolist()
        ys = rng.uniform(RADIUS + 6, BELT_FRAME[0] - RADIUS - 6, count)
        angles = rng.choice(_ANGLES, count).tolist()
        return list(zip(labels, defects, angles, distances, ys, strict=True))

    def render_frames(self) -> Iterator[np.ndarray]:
        rng, (height, width) = np.random.default_rng(self.seed + 1), BELT_FRAME
        background = float(np.median(_render_sprite("5", False, 0)[:3]))
        y, x = np.indices((_SPRITE_SIDE,) * 2) - (_SPRITE_SIDE - 1) / 2
        alpha = np.clip(RADIUS + 2.5 - np.hypot(x, y), 0, 1).astype(np.float32)
        offset, speed, blank_count = 0.0, np.mean(self.speeds), 0
        while offset < self.parts[-1][3] + width + 2 * RADIUS:
            frame = background + 0.002 * rng.standard_normal(BELT_FRAME, np.float32)
            if not blank_count and rng.random() < self.blank_rate:
                blank_count = rng.integers(1, 4)
            for label, is_defective, angle, distance, centre_y in self.parts:
                if not blank_count and -_SPRITE_SIDE < offset - distance < width + _SPRITE_SIDE:
                    sprite = alpha * (_render_sprite(label, is_defective, angle) - background)
                    corner = np.array([offset - distance, centre_y]) - (_SPRITE_SIDE - 1) / 2
                    shift = np.column_stack([np.eye(2), corner])
                    frame += cv2.warpAffine(sprite, shift, (width, height), flags=cv2.INTER_CUBIC)
            yield srgb_bytes(frame.clip(0, 1))
            blank_count = max(blank_count - 1, 0)
            jump = rng.random() < 0.02
            speed = rng.uniform(*self.speeds) if jump else speed + rng.normal(0, 1.5)
            speed = np.clip(speed, *self.speeds)
            offset += speed


@dataclass
class TrueCamera:
    """It looks at the plane z = 0, in millimetres, from about 160 mm and at a tilt."""

    size: tuple[int, int] = 480, 640
    coefficients: tuple[float, ...] = -0.25, 0.08, 0.001, -0.0008, 0
    tilt: float = 25  # degrees

    @cached_property
    def matrix(self) -> np.ndarray:
        height, width = self.size
        focal_length = 1.1 * width
        return np.array(
            [[focal_length, 0, 0.51 * width], [0, focal_length, 0.48 * height], [0, 0, 1]]
        )

    @cached_property
    def plane_pose(self) -> np.ndarray:
        return _compute_board_pose(np.radians([self.tilt, -self.tilt / 3, 4]), [0, 0, 160])

    def undistort_pixels(self, pixels: np.ndarray) -> np.ndarray:
        """Return (..., 3) rays. Fixed-point iteration, independent of the product's solver."""
        k1, k2, p1, p2, k3 = self.coefficients
        u, v = np.moveaxis((pixels - self.matrix[:2, 2]) / self.matrix[0, 0], -1, 0)
        x, y = u, v
        for _ in range(14):
            r2 = x * x + y * y
            radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
            x, y = (
                (u - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial,
                (v - 2 * p2 * x * y - p1 * (r2 + 2 * y * y)) / radial,
            )
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def project_to_plane(self, pixels: np.ndarray) -> np.ndarray:
        return _intersect_board(self.undistort_pixels(pixels), self.plane_pose)

    def get_parameters(self) -> tuple[np.ndarray, tuple[float, ...], np.ndarray]:
        return self.matrix, self.coefficients, np.linalg.inv(self.matrix @ self.plane_pose)

    @cached_property
    def _rays(self) -> np.ndarray:
        pixels = np.moveaxis(np.indices(self.size)[::-1], 0, -1).astype(float)
        return self.undistort_pixels(pixels).astype(np.float32)

    def render_checkerboards(self, count: int = 13, seed: int = 0) -> list[np.ndarray]:
        """The first lies on the plane, and the others around the frame. They are sRGB bytes."""
        rng, poses = np.random.default_rng(seed), [self.plane_pose]
        targets = [(x, y) for y in (-1, 1) for x in (-1, 1)] + [(-1, 0), (1, 0), (0, -1), (0, 1)]
        for index in range(count - 1):
            rotation = np.radians(rng.uniform(-25, 25, 3)) * [1, 1, 0.2]
            depth, target = rng.uniform(110, 150), targets[index % len(targets)]
            x, y = np.multiply(target, [0.48 * depth - 30, 0.35 * depth - 22])
            poses.append(_compute_board_pose(rotation, [x, y, depth]))
        return [self._render_checkerboard(pose, rng) for pose in poses]

    def _render_checkerboard(self, pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        squares = _intersect_board(self._rays, pose.astype(np.float32)) / SQUARE_SIZE
        pattern = np.ones(self.size, np.float32)
        for values, corner_count in zip(np.moveaxis(squares, -1, 0), INNER_CORNERS, strict=True):
            footprint = np.hypot(*np.gradient(values))  # squares per pixel
            pattern *= np.tanh(np.sin(np.pi * values) / (np.pi * 0.8 * footprint))
            inside = np.minimum(values + 1, corner_count - values) > 0
            pattern = np.where(inside, pattern, np.nan)
        image = np.nan_to_num(0.4 + 0.35 * pattern, nan=0.75)
        return srgb_bytes((image + rng.normal(0, 0.005, self.size)).clip(0, 1).astype(np.float32))

    def render_plane(self, texture: np.ndarray, pixels_per_mm: float, corner) -> np.ndarray:
        """Photograph a texture whose first pixel lies at `corner`, in millimetres."""
        at = (_intersect_board(self._rays, self.plane_pose) - corner) * pixels_per_mm
        maps = at.astype(np.float32)
        return cv2.remap(texture, maps, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _compute_board_pose(rotation, centre) -> np.ndarray:
    """Return the homography from a board's millimetres to rays. `centre` is the board's middle."""
    axes = cv2.Rodrigues(np.asarray(rotation, float))[0][:, :2]
    return np.column_stack(
        [axes, centre - axes @ (np.subtract(INNER_CORNERS, 1) * SQUARE_SIZE / 2)]
    )


def _intersect_board(rays: np.ndarray, pose: np.ndarray) -> np.ndarray:
    points = rays @ np.linalg.inv(pose).T
    return points[..., :2] / points[..., 2:]


def measure_plane_error(camera: pa.Camera, truth: TrueCamera) -> float:
    """Return the largest error over the whole frame, in the pixels of each place."""
    height, width = truth.size
    pixels = np.dstack(np.meshgrid(np.linspace(0, width - 1, 33), np.linspace(0, height - 1, 25)))
    expected = truth.project_to_plane(pixels)
    steps = [truth.project_to_plane(pixels + step) - expected for step in np.eye(2)]
    errors = np.linalg.solve(
        np.stack(steps, axis=-1), (camera.project_to_plane(pixels) - expected)[..., None]
    )
    return float(np.linalg.norm(errors[..., 0], axis=-1).max())
