"""Photometric stereo against its targets. Arguments pick from quality, faults, speed, memory."""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist

import photoalign as pa
import shape_scenes as scenes
from harness import Report, race
from photoalign import stereo
from photoalign.images.transfer import linear_to_srgb
from photoalign.lighting import from_sphere
from protocols import DATA

TARGETS, UNCALIBRATED_TARGETS = {"ball": 1.3, "cat": 4.3}, {"ball": 2.5, "cat": 6.0}
# Runs the command, then prints its own peak memory in kilobytes (Linux).
MEASURED_SURFACE = """
import resource
from photoalign.cli.app import create_app
create_app(["surface"])(standalone_mode=False)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def diligent(name: str) -> Path:
    return DATA / "DiLiGenT" / f"{name}PNG"


def degrees(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1)))


def error(folder: Path, calibrated: bool = True) -> float:
    capture = pa.datasets.load_capture(folder, lights=calibrated)
    surface = stereo.solve(capture.images, capture.lights, capture.mask, tints=capture.tints)
    return degrees(surface.normals, capture.normals)[capture.mask].mean()


def in_eight_bits(name: str, folder: Path, suffix: str, srgb: bool) -> Path:
    """The capture again, exposed for its brightest thousandth, in files that state no transfer."""
    capture = pa.datasets.load_capture(diligent(name))
    images = np.asarray(capture.images)
    images = np.minimum(images / np.percentile(images[:, capture.mask], 99.9), 1)
    shutil.copytree(diligent(name), folder, ignore=shutil.ignore_patterns("0*.png"))
    folder.chmod(0o755)
    for path, image in zip(capture.paths, images, strict=True):
        codes = np.rint(255 * (linear_to_srgb(image) if srgb else image)).astype(np.uint8)
        Image.fromarray(codes).save(folder / (path.stem + suffix), quality=90, compress_level=1)
    return folder


def normals(report: Report) -> None:
    for name, target in TARGETS.items():
        report.check(f"{name}: degrees", best := error(diligent(name)), "<=", target)
        with tempfile.TemporaryDirectory() as scratch:
            for suffix, srgb in product((".png", ".jpg"), (False, True)):
                kind = f"8-bit {'sRGB' if srgb else 'linear'} {suffix}"
                folder = in_eight_bits(name, Path(scratch, kind), suffix, srgb)
                report.check(f"{name}, {kind}", error(folder), "<=", best + 1.5)
                (folder / "light_intensities.txt").unlink()
                report.check(f"{name}, {kind}, no intensities", error(folder), "<=", best + 3)
            ignored = shutil.ignore_patterns("light_intensities.txt")
            bare = Path(shutil.copytree(diligent(name), Path(scratch, "bare"), ignore=ignored))
            report.check(f"{name}, no intensities", error(bare), "<=", best + 3)
        report.check(
            f"{name}, uncalibrated", error(diligent(name), False), "<=", UNCALIBRATED_TARGETS[name]
        )
    ball = pa.datasets.load_capture(diligent("ball"))
    misses = degrees(from_sphere(ball.images, ball.mask), ball.lights)
    detail = f"worst {misses.max():.2f}"
    report.check("lights from the ball, mean degrees", misses.mean(), "<=", 1, detail)


def gaussian_blends(codes, lights, wanted):
    """Radial-basis interpolation of the stored values, at each of many widths and ridges."""
    for width, ridge in product((0.2, 0.3, 0.45, 0.6, 0.8, 1.2), (1e-6, 1e-3, 1e-2)):
        own, cross = (np.exp(-((cdist(lights, b) / width) ** 2)) for b in (lights, wanted))
        weights = np.linalg.solve(own + ridge * np.eye(len(own)), cross).T
        yield np.tensordot(weights.astype(np.float32), codes, 1)


def psnr(pictures, truth) -> float:
    return np.mean(-10 * np.log10(((np.clip(pictures, 0, 1) - truth) ** 2).mean(axis=(1, 2, 3))))


def relighting(report: Report) -> None:
    """The peer gets whichever of its settings scores best on the held-out pictures themselves."""
    for folder in sorted((DATA / "RealRTI").iterdir(), key=pa.images.natural_key):
        capture = pa.datasets.load_capture(folder)
        held = np.arange(len(capture.paths)) % 5 == 0
        codes = np.array([Image.open(path) for path in capture.paths], np.float32) / 255
        seen, wanted = capture.lights[~held], capture.lights[held]
        ours = psnr(
            linear_to_srgb(stereo.interpolate(capture.images[~held], seen, wanted)), codes[held]
        )
        peer = max(
            psnr(blend, codes[held]) for blend in gaussian_blends(codes[~held], seen, wanted)
        )
        report.check(f"{folder.name}: relit dB, against Gaussian RBF", ours, ">=", peer)


def reweighted(images, lights, mask, rounds=12):
    """The peer: shadows dropped, then Cauchy weights, with one matrix product for each sum."""
    values = images[:, mask].T.copy()
    products = (lights[:, :, None] * lights[:, None]).reshape(-1, 9)
    lit = (values > 0.2 * values.mean(axis=1, keepdims=True)) + np.float32(1e-4)
    weights = lit
    for _ in range(rounds):
        systems = (weights @ products).reshape(-1, 3, 3)
        vectors = np.linalg.solve(systems, ((weights * values) @ lights)[..., None])[..., 0]
        width = 0.05 * np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
        weights = lit / (1 + ((values - vectors @ lights.T) / width) ** 2)
    return vectors


def contenders(name: str):
    """Our default call and the peer, on grey pictures divided by the lamps' intensities."""
    capture = pa.datasets.load_capture(diligent(name))
    strengths = np.linalg.norm(capture.lights, axis=1, keepdims=True)
    images = pa.images.as_stack(
        np.asarray(capture.images) / (strengths * capture.tints)[:, None, None]
    )
    arguments = images, capture.lights / strengths, capture.mask
    return partial(stereo.solve, *arguments, threads=1), partial(reweighted, *arguments), capture


def quality(report: Report) -> None:
    normals(report)
    materials(report)
    measure_concave_objects(report)
    relighting(report)
    for name in TARGETS:
        ours, peer, capture = contenders(name)
        truth = capture.normals[capture.mask]
        errors = [degrees(found, truth).mean() for found in (ours().normals[capture.mask], peer())]
        report.check(
            f"{name}: degrees, against reweighted least squares", errors[0], "<=", errors[1]
        )


def materials(report: Report) -> None:
    """Three figures in each material, under 40 lamps. No constant was chosen on these seeds."""
    lights = pa.synthetic.lights(40, max_angle=55, seed=1)
    for material in scenes.MATERIALS:
        errors = []
        for solid in (scenes.shape("figure", 96, seed) for seed in (20, 21, 22)):
            arguments = scenes.render(solid, material, lights), lights, solid.mask
            found = stereo.solve(*arguments).normals[solid.mask], reweighted(*arguments)
            errors.append([degrees(each, solid.normals[solid.mask]).mean() for each in found])
        ours, peer = np.mean(errors, axis=0)
        report.note(f"{material}: degrees, and reweighted least squares'", f"{ours:.1f} {peer:.1f}")


def measure_concave_objects(report: Report) -> None:
    """Glossy hollows under low lights, where a wrong correction costs the most."""
    lights = pa.synthetic.lights(36, max_angle=72, seed=2)
    for name, material in product(("mould", "bowl"), ("glaze", "plastic", "metal")):
        solid = scenes.shape(name, 80, 23)
        arguments = scenes.render(solid, material, lights), lights, solid.mask
        found = stereo.solve(*arguments).normals[solid.mask], reweighted(*arguments)
        ours, peer = (degrees(each, solid.normals[solid.mask]).mean() for each in found)
        label = f"{material} {name}: degrees, and reweighted least squares'"
        report.note(label, f"{ours:.1f} {peer:.1f}")


def real_captures():
    """The arguments of `solve` for every real capture, with Yale's lights up to 80 degrees."""
    for source in ("DiLiGenT", "twelve-lights", "RealRTI"):
        for folder in sorted(path for path in (DATA / source).iterdir() if path.is_dir()):
            capture = pa.datasets.load_capture(folder)
            yield source, np.asarray(capture.images), capture.lights, capture.mask
    yale = pa.datasets.load_yale_b(DATA / "CroppedYale")
    for label in np.unique(yale.labels):
        chosen = (yale.labels == label) & (yale.subsets < 5)
        yield "Yale", yale.images[chosen], yale.lights[chosen], None


FAULTS = {
    "right": lambda lights: lights,
    "y down": lambda lights: lights * [1, -1, 1],
    "x and y swapped": lambda lights: lights[:, [1, 0, 2]],
    "x left and y down": lambda lights: lights * [-1, -1, 1],
    "sorted as text": lambda lights: lights[sorted(range(len(lights)), key=str)],
    "reversed": lambda lights: lights[::-1],
    "off by one": lambda lights: np.roll(lights, 1, axis=0),
    "shuffled": lambda lights: np.random.default_rng(0).permutation(lights),
}


def faults(report: Report) -> None:
    """What becomes of wrong lights, and how far from the calibrated normals no lights leave one."""
    outcomes, blind = {fault: Counter() for fault in FAULTS}, {}
    for source, images, lights, mask in real_captures():
        for fault, spoil in FAULTS.items():
            try:
                used = stereo.solve(images, spoil(lights), mask).lights
                outcome = "right" if degrees(used, lights).max() < 0.1 else f"missed in {source}"
            except stereo.DoubtfulLightsError:
                outcome = f"refused in {source}"
            outcomes[fault][outcome] += 1
        truth, errors = stereo.solve(images, lights, mask), blind.setdefault(source, [])
        try:
            found = stereo.solve(images, None, mask)
            errors.append(f"{degrees(found.normals, truth.normals)[truth.mask].mean():.0f}")
        except stereo.AmbiguousShapeError:
            errors.append("refused")
    right = outcomes.pop("right")
    report.check("right lights, changed or refused", right.total() - right["right"], "<=", 0)
    for fault, counts in outcomes.items():
        report.note(fault, ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    for source, errors in blind.items():
        report.note(f"{source} without lights: degrees", " ".join(errors))


def speed(report: Report) -> None:
    for name in TARGETS:
        ours, peer, _ = contenders(name)
        report.speedup(f"{name}: solve, against 12 NumPy rounds", *race(ours, peer), 3)


def memory(report: Report) -> None:
    """Needs 5 GB of temporary disk space. A mask with a corner off makes the depth iterate."""
    part, lights = pa.synthetic.relief((400, 600), gloss=0.3), pa.synthetic.lights(50)
    with tempfile.TemporaryDirectory() as scratch:
        for number, image in enumerate(part.render(lights)):
            codes = 255 * linear_to_srgb(image[..., None] * np.float32([1, 0.8, 0.6]))
            picture = Image.fromarray(codes.astype(np.uint8)).resize((6000, 4000), Image.BILINEAR)
            picture.save(Path(scratch, f"{number}.jpg"))
        Image.fromarray(np.tri(4000, 6000, 5500, bool)).save(Path(scratch, "mask.png"))
        np.savetxt(Path(scratch, "lights.txt"), lights)
        command = [
            sys.executable,
            "-c",
            MEASURED_SURFACE,
            "surface",
            scratch,
            "--flatten",
            "-o",
            f"{scratch}/out",
        ]
        peak = subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]
    report.check("surface, 50 pictures of 24 megapixels, GB", int(peak) * 1024 / 1e9, "<", 4)


PARTS = {part.__name__: part for part in (quality, faults, speed, memory)}


def run(report: Report, parts=PARTS) -> None:
    for name in parts:
        PARTS[name](report)


if __name__ == "__main__":
    run(report := Report(), sys.argv[1:] or PARTS)
    raise SystemExit(bool(report.missed))
