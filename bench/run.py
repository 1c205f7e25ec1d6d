"""Every speed figure, beside its peer. Usage: run.py [PART...], where a part is a name below."""

import os
import subprocess
import sys
from pathlib import Path

import catalogue
import commands
import embedding
import finding
import inspection
import measuring
import naming
import recognition
import segmentation
import shape
import sharing
import startup
import station
import survey
import ways
from harness import Report


def avx2(report: Report) -> None:
    """Our kernels are held to AVX2, as on most laptops. The peers' are not."""
    for script, *parts in ["recognition.py", "paper", "local", "scenes"], ["ways.py"]:
        command = [sys.executable, Path(__file__).with_name(script), *parts]
        done = subprocess.run(command, env=os.environ | {"PHOTOALIGN_KERNEL": "avx2"}, check=False)
        report.check(f"{script} under AVX2: exit status", done.returncode, "<=", 0)


PARTS = {
    "recognition": recognition.run,
    "photographs": naming.speed,
    "finding": finding.speed,
    "large": finding.large,
    "catalogue": catalogue.run,
    "inspection": inspection.speed,
    "openvino": inspection.compare_with_openvino,
    "sharing": sharing.run,
    "commands": commands.run,
    "startup": startup.measure_startup,
    "embedding": embedding.run,
    "ways": ways.run,
    "avx2": avx2,
    "streams": station.streams,
    "conveyor": measuring.measure_conveyor,
    "camera": measuring.measure_camera,
    "visibility": measuring.measure_visibility,
    "endurance": station.endurance,
    "enrolling": station.enrolling,
    "shape": shape.speed,
    "segmentation": segmentation.speed,
    "segment-command": segmentation.command,
    "limits": survey.limits,
    "survey": survey.run,
}

if __name__ == "__main__":
    report = Report()
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}")
        PARTS[name](report)
    print(f"\nmissed: {', '.join(report.missed) or 'none'}")
    sys.exit(bool(report.missed))
