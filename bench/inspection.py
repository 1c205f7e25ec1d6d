"""The speed of inspecting parts and surfaces. The peers need the group `networks`."""

import sys
from collections.abc import Callable, Collection
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

import photoalign as pa
from harness import Report, race
from openvino_patchcore import OpenVinoPatchCore
from photo_peers import AnomalyDino, PatchCore
from photoalign.methods.protocol import DescriptorName
from photographs import load_inspection_sets
from protocols import DATA

type Inspector = pa.Gallery | AnomalyDino | OpenVinoPatchCore

REFERENCE_COUNT = 16
PROBE_STRIDE = 12  # every twelfth probe is timed, good and defective alike


def enroll_part(references: list[np.ndarray], descriptor: DescriptorName = "builtin") -> pa.Gallery:
    gallery = pa.Gallery(descriptor=descriptor, threads=1)
    gallery.enroll("part", references)
    return gallery


def run_to_first_verdict(enroll: Callable[[], Inspector], probe: np.ndarray) -> Inspector:
    (inspector := enroll()).inspect(probe)
    return inspector


def inspect_probes(inspector: Inspector, probes: list[np.ndarray]) -> None:
    for probe in probes:
        inspector.inspect(probe)


def time_verdicts(
    enrollers: list[Callable[[], Inspector]], probes: list[np.ndarray]
) -> list[float]:
    """Return each inspector's seconds per verdict, after its first one."""
    inspectors = [run_to_first_verdict(enroll, probes[0]) for enroll in enrollers]
    totals = race(*(partial(inspect_probes, each, probes) for each in inspectors), rounds=2)
    return [seconds / len(probes) for seconds in totals]


def speed(report: Report) -> None:
    """The built-in descriptor against PatchCore, and "dinov2" against AnomalyDINO."""
    for name, images in load_inspection_sets(DATA):
        references, probes = images.teach[:REFERENCE_COUNT], images.probes[::PROBE_STRIDE]
        enrollers = [partial(enroll_part, references), partial(PatchCore, references)]
        report.speedup(f"{name}: a verdict", *time_verdicts(enrollers, probes), 30)
        calls = [partial(run_to_first_verdict, enroll, probes[0]) for enroll in enrollers]
        title = f"{name}: enrolling {len(references)}, to the first verdict"
        report.speedup(title, *race(*calls, rounds=2), 4)
        # The peers have already limited PyTorch to one thread, for this descriptor too.
        enrollers = [partial(enroll_part, references, "dinov2"), partial(AnomalyDino, references)]
        report.speedup(f"{name}: a verdict with dinov2", *time_verdicts(enrollers, probes), 2)


def compare_with_openvino(report: Report, set_names: Collection[str] = ()) -> None:
    """Time and AUROC against a ResNet-18 PatchCore on OpenVINO, by default on every set."""
    aurocs = []
    for name, images in load_inspection_sets(DATA):
        if set_names and name not in set_names:
            continue
        references, probes = images.teach[:REFERENCE_COUNT], images.probes
        gallery, peer = enroll_part(references), OpenVinoPatchCore(references)
        scores = [(gallery.inspect(each).score, peer.inspect(each)[0]) for each in probes]
        aurocs.append(
            [roc_auc_score(images.faulty, column) for column in zip(*scores, strict=True)]
        )
        timed = probes[::PROBE_STRIDE]
        totals = race(*(partial(inspect_probes, each, timed) for each in (gallery, peer)), rounds=3)
        report.speedup(f"{name}: a verdict", *(total / len(timed) for total in totals), 2)
        report.note(f"{name}: AUROC", "{:.3f} against {:.3f}".format(*aurocs[-1]))
    our_auroc, peer_auroc = np.mean(aurocs, axis=0)
    report.check("mean AUROC, against the peer's", our_auroc, ">=", peer_auroc)


if __name__ == "__main__":
    compare_with_openvino(report := Report(), sys.argv[1:])
    sys.exit(bool(report.missed))
