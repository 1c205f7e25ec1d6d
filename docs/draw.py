"""Redraw the manual's pictures, from rendered parts: `make pictures`."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import photoalign as pa
from photoalign import drawing
from photoalign.cli.demo import figure_4, pictures, tour
from photoalign.drawing.layout import beside, captioned, stacked, words
from photoalign.images.transfer import srgb_bytes


def named(gallery: pa.Gallery, picture: pa.images.Decoded) -> Image.Image:
    (match,) = gallery.identify(picture, precise=True)
    answer = f"{match.label}, {match.confidence:.2f}" if match.known else "none of these"
    return captioned(drawing.found(gallery, picture, [match], 280), answer, 16)


def render_fabric(seed: int, size: int = 320) -> np.ndarray:
    """Return (size, size, 3) linear RGB of a weave with irregular threads and a random phase."""
    rng = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(rng.normal(size=(2, size, size)), (0, 12, 12))
    y, x = np.indices((size, size)) + 50 * noise + rng.uniform(0, 99, (2, 1, 1))
    fibres = ndimage.gaussian_filter(rng.normal(size=(size, size)), 0.8)
    return (1 + 0.35 * np.sin(x / 1.7) * np.sin(y / 1.7) + 0.4 * fibres)[..., None] * [
        0.16,
        0.24,
        0.34,
    ]


def draw_surface() -> Image.Image:
    gallery = pa.Gallery()
    gallery.enroll("fabric", [srgb_bytes(render_fabric(seed)) for seed in range(12)])
    fabric, (y, x) = render_fabric(99), np.indices((320, 320))
    fabric[np.hypot(x - 90, y - 210) < 17] *= 0.6, 0.4, 0.2
    fabric[(np.abs(y - 0.4 * x - 10) < 2.5) & (np.abs(x - 220) < 40)] *= 0.15
    probe = srgb_bytes(fabric)
    return drawing.inspected(gallery, probe, [gallery.inspect(probe)])


def draw_conveyor() -> Image.Image:
    """Three frames with their verdicts, above the record of each track."""
    coin, gear = pa.synthetic.coin(), pa.synthetic.gear()

    def render_frame(width: int, *parts: tuple[pa.synthetic.Part, float, float]) -> np.ndarray:
        poses = [pa.synthetic.Lying(part, x, 80, 56, angle) for part, x, angle in parts]
        scene = pa.synthetic.on_table((160, width), poses)
        return srgb_bytes(scene.render([0.3, 0.2, 0.9], fill=0.2, noise=0.002))

    gallery = pa.Gallery(scale=1)
    for label, part in {"coin": coin, "gear": gear}.items():
        gallery.enroll(
            label, [render_frame(160, (part.tarnished(k), 80, 47 * k)) for k in range(8)]
        )
    belt = [(coin, 0, 20), (gear, -150, 70), (coin.scratched(), -310, 200)]
    frames = [
        render_frame(720, *((part, x + shift, angle) for part, x, angle in belt))
        for shift in range(380, 660, 30)
    ]
    tracks = sorted(pa.track_objects(gallery, frames, inspect=True), key=lambda t: t.track_id)
    panels = []
    for index in 0, 4, 9:
        verdicts = [gallery.inspect(frames[index], match=m) for m in gallery.find(frames[index])]
        panel = drawing.inspected(gallery, frames[index], verdicts, compared=False)
        panels.append(captioned(panel, f"frame {index}", 16))
    records = "    ".join(
        f"track {t.track_id}: {t.match.label}, {t.verdict.reason}" for t in tracks
    )
    return stacked([*panels, words(records, 16)], 6)


gallery, table, today = pa.Gallery(), pictures.table(), pictures.today()
for label, photos in pictures.taught().items():
    gallery.enroll(label, photos)
(damaged,) = [picture for picture in today if "damaged" in picture.name]
drawings = {
    "demo": tour.run()(),
    "surface": draw_surface(),
    "conveyor": draw_conveyor(),
    "figure-4": figure_4.run()(),
    "naming": beside([named(gallery, picture) for picture in today], 8),
    "finding": drawing.found(gallery, table, gallery.find(table)),
    "inspecting": drawing.inspected(gallery, damaged, [gallery.inspect(damaged)]),
}
for name, image in drawings.items():
    # With a palette a file takes a quarter of the room.
    small = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
