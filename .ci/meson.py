"""Meson with cython-once as its Cython. pyproject.toml has meson-python run this."""

import os
import sys
from pathlib import Path

from mesonbuild import mesonlib, mesonmain

if __name__ == "__main__":
    command = [sys.executable, str(Path(__file__).resolve().with_name("cython-once"))]
    os.environ.setdefault("CYTHON", mesonlib.join_args(command))
    sys.exit(mesonmain.main())
