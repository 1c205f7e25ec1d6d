"""The whole process of `photoalign identify` on one file, against importing NumPy and Pillow."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from commands import photographs, ratio
from harness import Report, race

BASELINE = "import numpy, PIL.Image"
# What the command imports from other projects. Typer converts arguments with Pydantic.
DEPENDENCIES = f"{BASELINE}, OpenImageIO, sqlite3, typer; typer.run(lambda value='': None)"


def run_python(*arguments: object) -> None:
    """Run without `site`, since an editable install's start-up hook would slow the baseline."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path[1:])}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-S", *map(str, arguments)]
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)


def measure_startup(report: Report) -> None:
    with tempfile.TemporaryDirectory() as directory:
        gallery, files = photographs(Path(directory, "images"), (480, 640), 8)
        identify, dependencies, baseline = race(
            partial(run_python, "-m", "photoalign", "identify", gallery, files[0]),
            partial(run_python, "-c", DEPENDENCIES),
            partial(run_python, "-c", BASELINE),
            rounds=9,
        )
    ratio(report, f"identify, one JPEG file: time over `{BASELINE}`", identify, baseline, "<=", 2)
    report.note("its dependencies alone: time over the same", f"{dependencies / baseline:8.4g}")


if __name__ == "__main__":
    measure_startup(report := Report())
    sys.exit(bool(report.missed))
