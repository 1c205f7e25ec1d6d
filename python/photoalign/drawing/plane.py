"""A calibrated camera's plane, as a grid over one of its images."""

import numpy as np
from PIL import Image

from .._types import Doubles
from ..camera import Camera
from ..images import ImageLike, as_images
from .canvas import WHITE, Canvas, Colour
from .poses import draw_frame_axes

_GRID_COLOUR: Colour = (240, 228, 66)
_MAX_LINE_COUNT = 16  # along each axis


def draw_plane(camera: Camera, image: ImageLike) -> Image.Image:
    """Return the image with lines at round millimetres, and the plane's origin and axes."""
    stored = as_images(image, "image", assumes_srgb=True).resolve_tag(0)
    canvas, (height, width) = Canvas(stored, None), stored.pixels.shape[:2]
    pixels = np.stack(np.meshgrid(np.linspace(0, width, 9), np.linspace(0, height, 9)), axis=-1)
    visible = camera.project_to_plane(pixels.reshape(-1, 2))
    low, high = np.nanmin(visible, axis=0), np.nanmax(visible, axis=0)
    min_step = (high - low).max() / _MAX_LINE_COUNT
    steps = 10 ** np.floor(np.log10(min_step)) * np.array([1, 2, 5, 10])
    step = float(steps[steps >= min_step][0])
    lines = []
    for axis in 0, 1:
        for index in range(int(np.ceil(low[axis] / step)), int(high[axis] // step) + 1):
            points = np.linspace(low, high, 200)
            points[:, axis] = index * step
            lines.append(canvas.at(_project_valid(camera, points, step)))
    canvas.draw_lines(lines, _GRID_COLOUR, 0.5)
    draw_frame_axes(canvas, camera.project_to_image(step * np.array([[0, 0], [2, 0], [0, 1]])))
    canvas.tag(f"grid of {step:g} mm", 0, 0, WHITE)
    return canvas.image


def _project_valid(camera: Camera, points: Doubles, step: float) -> Doubles:
    """Leave out the points that the lens polynomial folds back into the image."""
    pixels = camera.project_to_image(points)
    return pixels[np.abs(camera.project_to_plane(pixels) - points).max(axis=1) < 1e-3 * step]
