"""The errors that a program may want to tell from other bad input."""


class GalleryFileError(ValueError):
    """A gallery file is missing, damaged, foreign, newer, or in conflict with a change."""


class StaleClassError(Exception):
    """Another program has replaced or removed the class whose pictures were asked for.

    It never reaches the user: the gallery catches up with its file and asks again. It is no
    ValueError, so that nothing on the way takes it for a bad probe.
    """

    def __init__(self, token: bytes) -> None:
        super().__init__(token)
        self.token = token
