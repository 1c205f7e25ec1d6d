"""Rendered objects and galleries that many tests share."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage

import photoalign as pa

SIZE = (96, 96)
NEAR_LIGHTS = pa.synthetic.lights(7, max_angle=30)
NEW_LIGHTS = pa.synthetic.lights(4, min_angle=35, max_angle=60, seed=1)
NOISE = 0.004


@cache
def part(seed, size=SIZE):
    return pa.synthetic.relief(size, seed=seed, gloss=0.1)


def enrolment(solid, seed=0):
    return solid.render(NEAR_LIGHTS, noise=NOISE, seed=seed)


def probes(solid):
    return solid.render(NEW_LIGHTS, noise=NOISE, seed=99)


def gallery_of(count, *args, **options):
    """Unless told otherwise it searches only nearby, since a stranger then takes little time."""
    gallery = pa.Gallery(*args, **{"placement": "near"} | options)
    for seed in range(count):
        gallery.enroll(seed, enrolment(part(seed), seed))
    return gallery


def with_detail(solid, seed, place=np.s_[30:42, 50:62]):
    """A look-alike: the same but for the paint in one place."""
    albedo = solid.albedo.copy()
    albedo[place] = part(1000 + seed, albedo.shape).albedo[place]
    return replace(solid, albedo=albedo)


def photographed(image, *, angle=0, scale=1, shift=(0, 0), frame=None, outside=None):
    """Turn (anticlockwise) and scale an image about its centre, and shift it by (x, y)."""
    frame = frame or image.shape
    c, s = np.cos(np.radians(angle)) / scale, np.sin(np.radians(angle)) / scale
    back = np.array([[c, s], [-s, c]])
    offset = (np.array(image.shape) - 1) / 2 - back @ ((np.array(frame) - 1) / 2 + shift[::-1])
    edge = {"mode": "nearest"} if outside is None else {"cval": outside}
    return ndimage.affine_transform(image, back, offset, frame, order=1, **edge)


@cache
def get_coin(value="5"):
    return pa.synthetic.coin(value, metal="brass" if value == "5" else "steel")


def render_table(poses, size=(160, 220), light=(0.3, 0.2, 0.9), part=None, radius=36):
    """Render a part, by default a coin, at each (x, y, angle). Later ones lie on top."""
    parts = [pa.synthetic.Lying(part or get_coin(), x, y, radius, angle) for x, y, angle in poses]
    return pa.synthetic.on_table(size, parts).render(light, fill=0.2, noise=NOISE)


def save_pictures(folder, images):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.png" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        pa.images.write_image(path, image, bits=16)
    return paths


def render_belt_frames(defects, step=16):
    """Frames of 64x150 in which 48x48 copies of part 0 pass to the right, one for each flag."""
    face = part(0, (48, 48)).render([0.3, 0.1, 0.9])
    belt = np.full((64, 300 + 70 * len(defects)), face.mean(), np.float32)
    for index, is_defective in enumerate(reversed(defects)):
        copy = belt[8:56, 160 + 70 * index :][:, :48]
        copy[:] = face
        copy[18:28, 18:30] *= 0.2 if is_defective else 1
    return np.array([belt[:, left : left + 150] for left in range(belt.shape[1] - 150, 0, -step)])
