"""From pixels to millimetres on the plane where the objects lie."""

from .camera import Camera, PlanePose, PlaneRegion

__all__ = ["Camera", "PlanePose", "PlaneRegion"]
