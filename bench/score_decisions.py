"""The decisions that `identify` and `find` face on each data set, with their correct answers."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

import failure_cases
import finding_scenes
import photoalign as pa
import photographs
import protocols
from photographs import Finding, Naming
from scoreboard.cache import load_cached
from scoreboard.datasets import load_finding_set, load_naming_set
from scoreboard.illumination import load_split
from scoreboard.naming import TRAPS
from scoreboard.tables import enroll_classes

MAX_PROBES = 200  # for the whole gallery of a naming set
# Smaller galleries, as (fraction or count of the classes, galleries, probes of each kind).
SUBSETS = (0.5, 2, 40), (3, 3, 6), (1, 6, 3)
HEADER_COLUMNS = 5  # of a logged row: decision, class, x, y and side


@dataclass(frozen=True)
class Decision:
    """The verified hypotheses for one probe, or for one position in a scene."""

    features: np.ndarray  # (hypotheses, features)
    classes: np.ndarray
    is_correct: np.ndarray
    is_enrolled: bool  # whether a correct answer exists, even if no hypothesis has it


def record_rows(gallery: pa.Gallery, call: Callable[[], object]) -> list[np.ndarray]:
    rows = gallery._snapshot().scorer.snapshot.record_features(call)
    return np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1) if len(rows) else []


def record_probe(gallery: pa.Gallery, probe: np.ndarray, label: str) -> Iterator[Decision]:
    for rows in record_rows(gallery, partial(gallery.identify, probe))[-1:]:
        classes = rows[:, 1].astype(int)
        is_correct = np.array(gallery.labels)[classes] == label
        yield Decision(rows[:, HEADER_COLUMNS:], classes, is_correct, label in gallery)


def record_naming(naming: Naming, repeat_count: int = 1, **options) -> Iterator[Decision]:
    """Probe the whole gallery, and then smaller ones with known and unknown objects alike."""
    rng = np.random.default_rng(0)
    whole = enroll_classes(naming.teach, threads=1, **options)

    def record_some(gallery: pa.Gallery, is_eligible: np.ndarray, count: int) -> Iterator[Decision]:
        for index in rng.permutation(np.flatnonzero(is_eligible))[:count]:
            yield from record_probe(gallery, naming.probes[index], str(naming.truth[index]))

    yield from record_some(whole, np.ones(len(naming.truth), bool), MAX_PROBES)
    for size, gallery_count, probe_count in SUBSETS * repeat_count:
        for _ in range(gallery_count if size < len(whole) else 0):
            gallery = copy.copy(whole)
            for index in rng.permutation(len(whole))[
                int(size * len(whole) if size < 1 else size) :
            ]:
                gallery.remove(whole.labels[index])
            is_enrolled = np.isin(naming.truth, gallery.labels)
            yield from record_some(gallery, is_enrolled, probe_count // 2 + 1)
            yield from record_some(gallery, ~is_enrolled, probe_count)


def record_finding(finding: Finding, scene_step: int = 1, **options) -> Iterator[Decision]:
    """A hypothesis is correct near the centre of its object, and ignored elsewhere on it."""
    gallery = enroll_classes(finding.teach, threads=1, **options)
    gallery._snapshot().scorer.snapshot.complete()  # a search that restarts is logged twice
    for scene, truth in list(zip(finding.scenes, finding.truth, strict=True))[::scene_step]:
        for rows in record_rows(gallery, partial(gallery.find, scene)):
            labels = np.array(gallery.labels)[rows[:, 1].astype(int)]
            offsets = np.full(len(rows), np.inf)
            for label, box in truth:
                low, high = np.reshape(box, (2, 2))
                offset = np.abs((rows[:, 2:4] - (low + high) / 2) / (high - low).max()).max(axis=1)
                offsets = np.minimum(offsets, np.where(labels == label, offset, np.inf))
            if (is_used := (offsets < 0.25) | (offsets > 0.5)).any():
                rows, is_correct = rows[is_used], offsets[is_used] < 0.25
                features, classes = rows[:, HEADER_COLUMNS:], rows[:, 1].astype(int)
                yield Decision(features, classes, is_correct, bool(is_correct.any()))


def record_coins() -> Iterator[Decision]:
    """Coins share designs, so each is also probed against the halves that hold its siblings."""
    naming = load_cached(load_naming_set, "coins")
    yield from record_naming(naming)
    for first_index in 0, 1:
        gallery = enroll_classes(dict(list(naming.teach.items())[first_index::2]), threads=1)
        for probe, label in zip(naming.probes, naming.truth, strict=True):
            yield from record_probe(gallery, probe, str(label))


def record_photographs(name: str) -> Iterator[Decision]:
    # Many probes of the covers show a second cover, so they cannot serve as unknown objects.
    return record_naming(load_cached(load_naming_set, name), int(name != "covers"))


def record_split(name: str, placements: Sequence[str]) -> Iterator[Decision]:
    split = load_split(name)
    probes, truth = list(split.probes), list(split.truth)
    if name == "trays":
        probes += list(np.concatenate(load_cached(protocols.tray_pictures)))
        truth += [""] * (len(probes) - len(truth))
    naming = Naming({str(k): v for k, v in split.enrol.items()}, probes, np.array(truth, str))
    for placement in placements:
        repeat_count = 0 if name == "trays" else 4 if placement == "near" else 1
        yield from record_naming(naming, repeat_count, placement=placement)


def record_trap(name: str) -> Iterator[Decision]:
    for naming in TRAPS[name]():
        yield from record_naming(naming, int(name == "hardware"))


def record_scenes(name: str, scene_step: int = 1, **options) -> Iterator[Decision]:
    return record_finding(load_cached(load_finding_set, name), scene_step, **options)


def record_variations(*names: str) -> Iterator[Decision]:
    for name in names:
        yield from record_finding(finding_scenes.variations(protocols.DATA, 0)[name]())


def record_panels() -> Iterator[Decision]:
    for name in "leds", "clips":
        template, scene, centres = photographs.panel(protocols.DATA, name)
        radius = max(template.shape) / 2
        truth = [(name, (*(xy - radius), *(xy + radius))) for xy in centres[:, :2]]
        decisions = record_finding(Finding({name: [template]}, [scene], [truth]), scale=1)
        # The copies that the frame cuts are not listed.
        yield from (decision for decision in decisions if decision.is_enrolled)


def record_polarities() -> Iterator[Decision]:
    """Featureless polygons, among copies of either polarity and of any contrast."""
    rng = np.random.default_rng(0)
    for corner_count in 3, 4, 6, 40:
        points = 36 + 36j + 22 * np.exp(2j * np.pi * np.arange(corner_count) / corner_count)
        corners = np.column_stack([points.real, points.imag]).round().astype(np.int32)
        shape = cv2.fillPoly(np.zeros((72, 72), np.uint8), [corners], 255, cv2.LINE_AA) / 255
        sign = 1 if corner_count % 3 else -1
        poses = [(100 + 220 * (k % 3), 120 + 240 * (k // 3), 50 * k) for k in range(6)]
        contrasts = 50, 110, -50, -110
        scenes = [
            failure_cases.render_instances(128 + sign * contrast * shape, poses, 128, rng)
            for contrast in contrasts
        ]
        boxes = [("shape", (x - 22, y - 22, x + 22, y + 22)) for x, y, _ in poses]
        reference = failure_cases.add_noise(128 + sign * 80 * shape, rng)
        truth = [boxes if contrast > 0 else [] for contrast in contrasts]
        yield from record_finding(Finding({"shape": [reference]}, scenes, truth))


PHOTOGRAPHS = "covers", "turntable", "heads", "part_types", "pills", "eth80", "groceries"
PRINT_VARIATIONS = "16 to 24 pixels", "16 to 32 pixels, taught at 64", "overlapping"
DATA_SETS: dict[str, Callable[[], Iterator[Decision]]] = {
    "coins": record_coins,
    **{name: partial(record_photographs, name) for name in PHOTOGRAPHS},
    **{name: partial(record_trap, name) for name in ("on_a_table", "own_tray", "hardware")},
    "lights": partial(record_split, "lights", ["near", "free"]),
    "one_image": partial(record_split, "one_image", ["near"]),
    "occluded": partial(record_split, "occluded", ["near"]),
    "surfaces": partial(record_split, "surfaces", ["near"]),
    "trays": partial(record_split, "trays", ["near"]),
    "turned": partial(record_split, "turned", ["turn"]),
    "hand_held": partial(record_split, "hand_held", ["free"]),
    "cards": partial(record_scenes, "cards"),
    "change": partial(record_scenes, "change"),
    "screws_fixed_scale": partial(record_scenes, "screws", scale=1),
    "screws": partial(record_scenes, "screws", scene_step=4),
    "prints": partial(
        record_variations,
        *PRINT_VARIATIONS,
        "tilted to 45 degrees",
        "cut by the edge",
        "clutter alone",
    ),
    "relief": partial(
        record_variations, "surfaces under other lamps", "paint, taught under one lamp"
    ),
    "rendered_parts": partial(record_variations, "hardware", "hardware, overlapping"),
    "panels": record_panels,
    "polarities": record_polarities,
}
