"""The tuned constants of this package. They are set once, on import."""

DETECTION = DetectionOptions(
    # -- Finding
    plain_visible=0.5,  # and of a plain one: a washer's hole alone is any circle
    part_size=0.7,  # of a larger object's side, up to which another may be a mere part of it
    inner_circle=0.85,  # of a clear circle's radius, tried if nothing fits the circle itself
)
