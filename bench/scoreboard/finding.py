"""`find`: the objects in a scene, and their poses."""

from functools import partial

import numpy as np

import finding_scenes
import photoalign as pa
import photographs
import traps
from photographs import Finding, Posing
from protocols import DATA

from .cache import load_cached
from .datasets import load_finding_set
from .tables import Options, Row, Table, bind_rows, enroll_classes

PANELS = "leds", "chips", "clips"
_NOT_FOUND = 1e9  # the pose error of a probe without a match, in pixels


def count_finds(gallery: pa.Gallery, finding: Finding) -> tuple[int, int, int]:
    """Return the counts of correct finds, false finds and objects."""
    finds = [
        [(match.label, match.placement.centre) for match in gallery.find(scene) if match.known]
        for scene in finding.scenes
    ]
    hit_count = sum(map(photographs.hits, finds, finding.truth, strict=True))
    return hit_count, sum(map(len, finds)) - hit_count, sum(map(len, finding.truth))


def count_panel_finds(name: str, **options) -> tuple[int, int, int]:
    """As `count_finds`, with `scale=1`. A find that the frame's edge cuts is never false."""
    template, scene, centres = photographs.panel(DATA, name)
    gallery = enroll_classes({name: [template]}, scale=1, **options)
    poses = [match.placement for match in gallery.find(scene)]
    offsets = centres[:, :2] - np.reshape([pose.centre for pose in poses], (-1, 1, 2))
    is_near = np.linalg.norm(offsets, axis=2) < 8
    is_whole = [((pose.corners > -1) & (pose.corners < scene.shape[1::-1])).all() for pose in poses]
    hit_count = int(is_near.any(axis=0).sum())
    counted = is_near.any(axis=1) | np.array(is_whole, bool)
    return hit_count, int(counted.sum()) - hit_count, len(centres)


def compute_pose_errors(posings: list[Posing], **options) -> np.ndarray:
    """Return the error of the most confident match in each probe, in pixels."""
    errors = []
    for posing in posings:
        gallery = enroll_classes({"object": posing.teach}, **options)
        for index, matches in enumerate(map(gallery.find, posing.probes)):
            errors.append(
                posing.error(index, matches[0].placement.matrix) if matches else _NOT_FOUND
            )
    return np.array(errors)


def summarise_finds(hit_count: int, false_count: int, object_count: int) -> Row:
    row = {"objects": object_count, "found": hit_count, "false": false_count}
    return row | ({"found %": 100 * hit_count / object_count} if object_count else {})


def measure_scenes(name: str, options: Options, **overrides) -> Row:
    finding = load_cached(load_finding_set, name)
    gallery = enroll_classes(finding.teach, **options, **overrides)
    return summarise_finds(*count_finds(gallery, finding))


def measure_panel(name: str, options: Options) -> Row:
    return summarise_finds(*count_panel_finds(name, **options))


def measure_variation(name: str, options: Options, seed: int) -> Row:
    finding = finding_scenes.variations(DATA, seed)[name]()
    return summarise_finds(*count_finds(enroll_classes(finding.teach, **options), finding))


def measure_nudged(options: Options, same_light: bool) -> Row:
    posings = load_cached(photographs.nudged, same_light)
    errors = compute_pose_errors(list(posings.values()), **options)
    median, percentile = np.percentile(errors, [50, 95]).tolist()
    return {"probes": len(errors), "median px": median, "95th px": percentile}


def measure_planes(options: Options) -> Row:
    errors = compute_pose_errors(list(load_cached(photographs.planes).values()), **options)
    counts = {f"within {limit} px": int((errors < limit).sum()) for limit in (1, 3)}
    return {"probes": len(errors)} | counts


def measure_taper(options: Options) -> Row:
    errors = compute_pose_errors([traps.taper()], scale=1, **options)
    return {"probes": len(errors), "max px": float(errors.max())}


TABLES = [
    Table(
        "scenes",
        "Finding. The coins of `change` are pasted; the panels have scale=1",
        ("finding",),
        bind_rows(measure_scenes, ["cards", "change", "screws"])
        | {"screws_fixed_scale": partial(measure_scenes, "screws", scale=1)}
        | bind_rows(measure_panel, PANELS),
        {"SIFT found": {"cards": 74, "change": 3, "screws_fixed_scale": 0}},
    ),
    Table(
        "poses",
        "The pose of the most confident find",
        ("finding",),
        {
            "nudged_same_light": partial(measure_nudged, same_light=True),
            "nudged": partial(measure_nudged, same_light=False),
            "planes": measure_planes,
            "taper": measure_taper,
        },
        {
            "ECC median px": {"nudged_same_light": 0.006, "nudged": 0.4},
            "SIFT median px": {"nudged_same_light": 0.017, "nudged": 0.24},
            "SIFT within 1 px": {"planes": 16},
        },
    ),
    *(
        Table(
            name,
            f"Finding pasted and rendered objects, {title}",
            ("finding",),
            bind_rows(measure_variation, finding_scenes.variations(DATA), seed=seed),
        )
        for name, title, seed in [
            ("variations", "on the draw that was tuned on", 0),
            ("variations_redrawn", "on another draw", 7),
        ]
    ),
]
