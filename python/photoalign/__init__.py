"""Recognise objects under any lighting, by photometric alignment."""

from . import methods
from .alignment import Fit, align, synthesize
from .basis import Basis, estimate_basis
from .embedding import get_include
from .gallery import Calibration, Gallery, GalleryFileError
from .images import ImageError, read_image
from .matches import Match, Placement
from .tolerances import Tolerances
lazy from . import datasets, evaluation, lighting, segment, stereo, synthetic
lazy from . import plot as plot
lazy from . import sklearn as sklearn
lazy from ._version import __version__ as __version__
lazy from .camera import Camera
lazy from .counting import CountDifference, compare_counts
lazy from .explanation import Explanation, Kind
lazy from .inspection import InspectionCalibration, Region, Verdict
lazy from .tracking import Track, track_objects

__all__ = [
    "Basis",
    "Calibration",
    "Camera",
    "CountDifference",
    "Explanation",
    "Fit",
    "Gallery",
    "GalleryFileError",
    "ImageError",
    "InspectionCalibration",
    "Kind",
    "Match",
    "Placement",
    "Region",
    "Tolerances",
    "Track",
    "Verdict",
    "align",
    "compare_counts",
    "datasets",
    "estimate_basis",
    "evaluation",
    "get_include",
    "lighting",
    "methods",
    "read_image",
    "segment",
    "stereo",
    "synthesize",
    "synthetic",
    "track_objects",
]
