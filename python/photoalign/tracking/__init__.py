"""Following objects through consecutive frames, so that each is counted and judged once."""

lazy from .tracks import Track, track_objects

__all__ = ["Track", "track_objects"]
