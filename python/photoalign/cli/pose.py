"""Where an object or a defect lies, as the fields of a record."""

import math
from dataclasses import dataclass

from ..camera import Camera
from ..gallery import Gallery
from ..matches import Match
from .records import Record
lazy from ..inspection import Region

POSE = ["x", "y", "angle", "scale"]
VIEW = ["look", "visible_fraction"]


@dataclass(frozen=True)
class Units:
    """Millimetres on a camera's plane, or pixels if `camera` is None."""

    camera: Camera | None
    digits: int = 3  # of a length: a thousandth of a pixel, or of a millimetre at least

    @classmethod
    def from_options(cls, gallery: Gallery, pixel_size: float | None) -> Units:
        if pixel_size is None:
            return cls(gallery.camera, 3 if gallery.camera is None else 6)
        if not 1e-9 <= pixel_size < math.inf:
            raise ValueError(f"pixel_size is {pixel_size:g}; give a pixel's side in millimetres")
        if gallery.camera is not None:
            raise ValueError("the gallery has a calibrated camera, so leave out --pixel-size")
        return cls(Camera.from_pixel_size(pixel_size), 3 - math.floor(math.log10(pixel_size)))

    def describe_pose(self, match: Match | None) -> Record:
        if match is None:
            return dict.fromkeys([*POSE, "unit", *VIEW])
        if self.camera is None:
            (x, y), angle, scale = match.position, match.angle, match.scale
        else:
            x, y, angle, scale = self.camera.measure_pose(match)
        return {
            "x": round(x, self.digits),
            "y": round(y, self.digits),
            "angle": round(angle, 3) + 0.0,  # adding zero turns -0.0 into 0.0
            "scale": round(scale, 5),
            "unit": "px" if self.camera is None else "mm",
            "look": match.look,
            "visible_fraction": round(match.visible_fraction, 3),
        }

    def describe_region(self, region: Region) -> Record:
        """Return the fields that need a camera."""
        if self.camera is None:
            return {}
        x, y, area, length, width = self.camera.measure_region(region)
        lengths = {"x_mm": x, "y_mm": y, "length_mm": length, "width_mm": width}
        rounded = {name: round(value, self.digits) for name, value in lengths.items()}
        return rounded | {"area_mm2": float(f"{area:.5g}")}
