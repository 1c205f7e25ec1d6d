"""What a station measures: parts counted on a conveyor, and millimetres under a distorting lens."""

import sys
import time
from collections import Counter

import numpy as np

import photoalign as pa
from harness import Report, duration
from measuring_scenes import (
    INNER_CORNERS,
    RADIUS,
    SQUARE_SIZE,
    Belt,
    TrueCamera,
    enroll_belt_parts,
    get_part,
    measure_plane_error,
)


def measure_conveyor(report: Report, part_count: int = 500) -> None:
    gallery, belt = enroll_belt_parts(threads=1, scale=1), Belt(part_count, blank_rate=0.01)
    frames = list(belt.render_frames())
    list(pa.track_objects(gallery, frames[:40]))  # imports SciPy, and derives the templates
    seconds_by_frame, find = {}, gallery.find

    def find_timed(frame, **options):
        start = time.process_time()
        matches = find(frame, **options)
        seconds_by_frame[id(frame)] = time.process_time() - start
        return matches

    gallery.find, start = find_timed, time.process_time()
    tracks = list(pa.track_objects(gallery, frames))
    tracking, searched_count = time.process_time() - start, len(seconds_by_frame)
    overhead = 1 - sum(seconds_by_frame.values()) / tracking
    for frame in (frame for frame in frames if id(frame) not in seconds_by_frame):
        find_timed(frame)
    finding = sum(seconds_by_frame.values())

    expected = [label for label, *_ in belt.parts]
    tracks.sort(key=lambda track: (track.first_frame, track.frame_index))
    labels = [track.match.label for track in tracks]
    difference = pa.compare_counts(labels, Counter(expected))
    miscounted = sum(difference.missing.values()) + sum(difference.extra.values())
    detail = f"{len(tracks)} tracks; {searched_count:,} of {len(frames):,} frames searched"
    report.check(f"{part_count} parts: missed or counted twice", miscounted, "<=", 0, detail)
    misordered = sum(a != b for a, b in zip(labels, expected, strict=False))
    report.check("labels that differ from the order of arrival", misordered, "<=", 0)
    detail = f"{duration(tracking)} against {duration(finding)}; {overhead:.1%} outside find"
    report.check(
        "CPU time of tracking, over find on every frame", tracking / finding, "<=", 1, detail
    )


def measure_camera(report: Report) -> None:
    cameras = {
        "640x480": TrueCamera(),
        "640x480, stronger barrel": TrueCamera(coefficients=(-0.35, 0.18, 0, 0, -0.05), tilt=35),
        "1280x960": TrueCamera((960, 1280)),
    }
    for name, truth in cameras.items():
        errors = []
        for seed in range(3):
            boards = truth.render_checkerboards(seed=seed)
            camera = pa.Camera.from_checkerboards(boards, INNER_CORNERS, SQUARE_SIZE)
            errors.append(measure_plane_error(camera, truth))
        detail = " ".join(f"{error:.3f}" for error in errors)
        report.check(f"{name}: largest error on the plane, pixels", max(errors), "<=", 0.2, detail)


def measure_visibility(report: Report, pair_count: int = 40) -> None:
    gallery, rng = enroll_belt_parts(threads=1), np.random.default_rng(0)
    errors, misordered = [], 0
    for _ in range(pair_count):
        spacing, direction = rng.uniform(0.65, 0.92), np.exp(2j * np.pi * rng.random())
        centres = 90 + 90j + RADIUS * spacing * direction * np.array([-1, 1])  # bottom, top
        parts = [
            pa.synthetic.Lying(get_part(label), at.real, at.imag, RADIUS, rng.uniform(0, 360))
            for label, at in zip(rng.choice(["5", "2"], 2).tolist(), centres, strict=True)
        ]
        light = *rng.uniform(-0.4, 0.4, 2), 0.9
        matches = gallery.find(pa.synthetic.on_table((180, 180), parts).render(light, fill=0.2))
        if len(matches) == 2:
            bottom, top = sorted(matches, key=lambda m: abs(complex(*m.position) - centres[0]))
            covered = 2 / np.pi * (np.arccos(spacing) - spacing * np.sqrt(1 - spacing**2))
            errors += [abs(bottom.visible_fraction - 1 + covered), 1 - top.visible_fraction]
            misordered += bottom.visible_fraction >= top.visible_fraction
    detail = f"of {len(errors) // 2} pairs in which both were found"
    report.note("overlapping coins: the lower one taken for the top", f"{misordered} {detail}")
    report.note("error of visible_fraction", f"mean {np.mean(errors):.3f}, max {max(errors):.3f}")


if __name__ == "__main__":
    measure_camera(report := Report())
    measure_visibility(report)
    measure_conveyor(report)
    sys.exit(bool(report.missed))
